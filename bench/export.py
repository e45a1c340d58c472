"""Times `export` on short and long recordings, and prints a table."""

import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in ("", "test")]

from support import demonstration
from support.hand import manuals_parameters

# Episodes of 4 s, and the camera's size.
CASES = ((2, None), (450, None), (2, (480, 640)), (15, (480, 640)))


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    print("| Recording | Camera at 30 Hz | CPU time | Peak memory so far |\n|---|---|---|---|")
    for episodes, size in CASES:
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            bag = demonstration.write(
                folder / "bag", demonstration.messages(["keep"] * episodes, size)
            )
            options = [
                "--params",
                manuals_parameters(folder),
                "--out",
                folder / "set",
                "--task",
                "a",
            ]
            start = cpu_seconds()
            command = [sys.executable, "-m", "vins_mission_tf.cli", "export", bag, *options]
            subprocess.run(command, check=True, capture_output=True, cwd=sys.path[0])
        memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
        length, camera = episodes * demonstration.PERIOD, f"{size[1]}×{size[0]}" if size else "None"
        print(f"| {length} s | {camera} | {cpu_seconds() - start:.1f} s | {memory:.0f} MB |")


if __name__ == "__main__":
    main()

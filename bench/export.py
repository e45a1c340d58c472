"""Times `export` on short and long recordings, and prints a table.

They hold only the node's inputs, so the figures include a replay.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in ("", "test")]

from support import demonstration
from support.hand import manuals_parameters

HEIGHT, WIDTH = 480, 640
CASES = ((2, False), (450, False), (2, True), (15, True))  # episodes, and whether with a camera


def messages(episodes: int, camera: bool) -> Iterator[tuple[float, str, str, bytes]]:
    """A plain colour would cost the encoder nothing, so the camera pans over a pattern."""
    blocks = np.random.default_rng(0).integers(0, 255, (HEIGHT // 8, WIDTH // 8, 3), np.uint8)
    scene = blocks.repeat(8, axis=0).repeat(8, axis=1)
    rows = demonstration.messages(["keep"] * episodes, (HEIGHT, WIDTH) if camera else None)
    for t, topic, msgtype, raw in rows:
        if msgtype == demonstration.IMAGE:
            raw = raw[: -scene.size] + np.roll(scene, round(90 * t), axis=1).tobytes()
        yield t, topic, msgtype, raw


def main() -> None:
    print("| Recording | Camera | CPU time | Peak memory |\n|---|---|---|---|")
    for episodes, camera in CASES:
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            bag = demonstration.write(folder / "bag", messages(episodes, camera))
            command = [sys.executable, "-m", "vins_mission_tf.cli", "export", bag, "--task", "Lift"]
            command += ["--params", manuals_parameters(folder), "--out", folder / "set"]
            child = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=sys.path[0])
            _, failed, usage = os.wait4(child.pid, 0)
        if failed:
            sys.exit("the export failed")
        kind = f"{WIDTH}×{HEIGHT} at 30 Hz" if camera else "None"
        figures = f"{usage.ru_utime + usage.ru_stime:.1f} s | {usage.ru_maxrss / 1000:.0f} MB"
        print(f"| {episodes * demonstration.PERIOD} s | {kind} | {figures} |")


if __name__ == "__main__":
    main()

"""Prints the figures of docs/accuracy.md from the real flights."""

import gc
import sys
import tempfile
from pathlib import Path
from statistics import median

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / part) for part in ("", "test")]

from support import real
from vins_mission_tf.offline.replay import replay

MOMENTS = int(sys.argv[1]) if len(sys.argv) > 1 else 100

for name in real.FLIGHTS:
    with tempfile.TemporaryDirectory() as out:
        summary = replay(real.folder(name) / "bag", real.settings(name), Path(out))
        figures = real.figures(real.folder(name) / "truth.csv", Path(out))
    figures["lag ratio"] = figures["held lag"] / figures["lag"]
    print(name, "ok" if summary["ok"] else summary["problems"])
    print("  " + ", ".join(f"{key} {value:.3f}" for key, value in figures.items()))
    gc.freeze()
    cases = {"": (("restart", "jump", "runaway", "freeze"), None)}
    if "stereo" not in name:
        for camera in (True, False):
            lists = real.with_slow_imu(name, camera=camera)
            cases[f", 50 Hz, camera {camera}"] = (("runaway-up",), lists)
    for label, (faults, lists) in cases.items() if MOMENTS else ():
        for fault, trials in real.fault_trials(name, faults, MOMENTS, lists).items():
            stopped, errors = zip(*trials, strict=True)
            print(
                f"  {fault}{label}: stopped in {sum(stopped)} of {len(trials)}; "
                f"strays {median(errors):.2f} m in the median and {max(errors):.2f} m at worst",
                flush=True,
            )

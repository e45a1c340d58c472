"""Prints the figures of docs/accuracy.md from the real flights."""

import gc
import sys
import tempfile
from pathlib import Path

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
    cases = [(fault, fault, None) for fault in ("restart", "jump", "runaway", "freeze")]
    if "stereo" not in name:
        cases += [
            (f"runaway-up, 50 Hz, camera {on}", "runaway-up", real.with_slow_imu(name, camera=on))
            for on in (True, False)
        ]
    for label, fault, lists in cases if MOMENTS else ():
        trials = list(real.fault_trials(name, fault, MOMENTS, lists))
        if fault == "freeze":
            trials = [trial for trial in trials if trial[2] >= 0.5]
        lost = sum(stopped for stopped, _, _ in trials)
        errors = sorted(error for _, error, _ in trials)
        print(
            f"  {label}: stopped in {lost} of {len(trials)}; "
            f"strays {errors[len(errors) // 2]:.2f} m in the median and {errors[-1]:.2f} m at worst"
        )

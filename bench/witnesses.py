"""Prints the witnesses' tables of docs/guards.md: in closed loop, and on autopilots' real logs."""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / part) for part in ("", "test")]

from support import DATA, real_logs
from support.witness_rows import ROWS
from vins_mission_tf.offline.logs import ESTIMATE


def closed_loop(count):
    print("| In closed loop | Goal, m | Median, m | Worst, m | Right |\n|---|---|---|---|---|")
    for row in ROWS:
        errors, right = [], 0
        for seed in range(count):
            errors.append((result := row.fly(seed)).error)
            right += not row.failures(result)
        figures = f"{row.within:g} | {np.median(errors):.2f} | {max(errors):.2f} | {right}/{count}"
        print(f"| {row.name} | {figures} |", flush=True)


def runaways(name, **changes):
    """At three moments of the flight, the last of which leaves it 17 s."""
    lift_off, landing = real_logs.airborne(real_logs.log_of(name))
    starts = np.linspace(lift_off + 8, np.clip(landing - 17, lift_off + 9, lift_off + 60), 3)
    stops = (
        real_logs.stop_runaway(name, start, 2.1 * n, **changes) for n, start in enumerate(starts)
    )
    return "; ".join(f"{stop[0]:.0f} m, {stop[1] or 'never'}" if stop else "–" for stop in stops)


def logs():
    print("\n| Capture log | With a pose | Added, m | Fixed world |\n|---|---|---|---|")
    for name in real_logs.CAPTURES + real_logs.SET_ASIDE_CAPTURES:
        free, fixed = (real_logs.fly_capture(name, fixed) for fixed in (False, True))
        also = f"{fixed.share:.1%}, {fixed.added:.2f}"
        print(f"| {name} | {free.share:.1%} | {free.added:.2f} | {also} |")
    print("\n| Log | Alarms: witness, IMU | 0.3 m/s² | No GNSS |\n|---|---|---|---|")
    for name in real_logs.INDOORS + real_logs.OUTDOORS:
        alarms = real_logs.fly(real_logs.log_of(name), ESTIMATE).events("runaway")
        by_witness = sum("says that" in alarm.detail for alarm in alarms)
        alone = runaways(name, **{"gnss.topic": ""}) if name in real_logs.OUTDOORS else ""
        print(f"| {name} | {by_witness}, {len(alarms) - by_witness} | {runaways(name)} | {alone} |")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--count", type=int, default=10, help="closed-loop trials for each row")
if count := parser.parse_args().count:
    closed_loop(count)
if DATA.is_dir():
    logs()

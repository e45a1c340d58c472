"""Runs the benchmarks and prints their tables. All parts take 40 minutes, on an idle machine."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from goals import LIVE_PARTS, ROWS

ROOT = Path(__file__).resolve().parents[1]
DDS = {"fastrtps": "Fast DDS", "cyclonedds": "Cyclone"}
OFFLINE_PARTS = ("logs", "replay", "offline")


def arguments():
    parts = [*LIVE_PARTS, *OFFLINE_PARTS]
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}")
    parser.add_argument("--ros", help="only this distribution, such as jazzy")
    parser.add_argument("--dds", choices=DDS, help="only this middleware")
    parser.add_argument("--seconds", default="10", help="how long each variant is measured")
    parser.add_argument("--available", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if unknown := set(given.parts) - set(parts):
        parser.error(f"unknown part {min(unknown)}; choose from {', '.join(parts)}")
    if given.ros not in (None, *given.available.split()):
        parser.error(f"--ros {given.ros}: choose from {given.available}")
    given.parts = given.parts or parts
    return given


def live_columns(given):
    """For each ROS 2 and middleware, the measurements by part and variant."""
    parts = [part for part in LIVE_PARTS if part in given.parts]
    for distro in [given.ros] if given.ros else given.available.split():
        for dds in ([given.dds] if given.dds else DDS) if parts else ():
            print(f"Measuring on {distro} with {DDS[dds]}", file=sys.stderr)
            command = [ROOT / "scripts/with-ros", distro, "python", ROOT / "bench/live.py"]
            environment = os.environ | {"RMW_IMPLEMENTATION": f"rmw_{dds}_cpp"}
            output = subprocess.check_output([*command, given.seconds, *parts], env=environment)
            yield f"{distro.title()}, {DDS[dds]}", json.loads(output.splitlines()[-1])


def print_table(head, lines):
    if lines:
        for cells in (head, ["---"] * len(head), *lines):
            print(f"| {' | '.join(cells)} |")
        print(flush=True)


def main():
    given = arguments()
    columns = dict(live_columns(given))
    with_goal, without = [], []
    for row in ROWS:
        if row.part in given.parts:
            cells = [row.cell(results[row.part]) for results in columns.values()]
            if row.goal is None:
                without.append([row.label, *cells])
            else:
                with_goal.append([row.label, row.form(row.goal), *cells])
    print_table(["Measured", "Goal", *columns], with_goal)
    print_table(["Measured", *columns], without)
    if parts := [part for part in OFFLINE_PARTS if part in given.parts]:
        command = [sys.executable, ROOT / "bench/offline.py", *parts]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)


if __name__ == "__main__":
    main()

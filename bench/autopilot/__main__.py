"""Flies PX4 or ArduCopter, as software in the loop, on the real nodes, and prints a table.

    .bench/venv/bin/pip install -r scripts/requirements-autopilot.txt
    scripts/with-ros jazzy python bench/autopilot --px4 BINARY --ardupilot BINARY

Each flight has a network, processes and shared memory of its own, so it needs Linux's `unshare`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, product
from pathlib import Path

import yaml
from cases import CASES, equipped
from processes import ROOT
from results import Flight, Result, table
from simulation import AUTOPILOTS, FEEDS, HERE

FAILED = "the simulation failed"
ISOLATED = [
    *("unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"),
    *("sh", "-c", 'ip link set lo up && mount -t tmpfs tmpfs /dev/shm && exec "$@"', "sh"),
]


def executable(text):
    if not shutil.which(text):
        raise argparse.ArgumentTypeError(f"{text} is not an executable file")
    return str(Path(shutil.which(text)).absolute())


def assignment(text):
    name, value = text.split("=")
    return name, value


def parse_arguments():
    parser = argparse.ArgumentParser(
        "bench/autopilot", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    for autopilot in AUTOPILOTS:
        add(f"--{autopilot}", type=executable, metavar="BINARY", help="its SITL build")
    add("--agent", type=executable, metavar="BINARY", help="MicroXRCEAgent, for --feeds dds")
    add("--feeds", nargs="+", choices=FEEDS, default=["ours", "plain"])
    add("--cases", nargs="+", choices=CASES, default=["square"])
    add("--headings", nargs="+", type=int, default=[20, 140, 260], help="degrees from north")
    add("--pose-frame", choices=["LOCAL_FRD", "LOCAL_NED"], default="LOCAL_FRD", help="for PX4")
    add("--set", nargs="+", type=assignment, default=[], metavar="NAME=VALUE", help="parameters")
    add("--ours", nargs="+", type=assignment, default=[], metavar="NAME=VALUE", help="our nodes'")
    add("--wind", type=float, default=4.0, help="its mean speed in m/s")
    add("--scale", type=float, default=1.01, help="of VINS's lengths")
    add("--gnss", action="store_true", help="carry a receiver, which the autopilot does not fuse")
    add("--radio", action="store_true", help="PX4 has a radio, with its sticks centred")
    add("--by-hand", action="store_true", help="ask for the streams, as our nodes otherwise do")
    add("--real-time", action="store_true", help="with --feeds dds: use PX4's time sync")
    add("--jobs", type=int, default=1, help="flights at a time")
    add("--out", type=Path, default=ROOT / ".bench/flights", help="for each flight's logs")
    arguments = parser.parse_args()
    if not any(getattr(arguments, autopilot) for autopilot in AUTOPILOTS):
        parser.error("give --px4, --ardupilot or both")
    if "dds" in arguments.feeds and (arguments.ardupilot or not arguments.agent):
        parser.error("--feeds dds is for --px4 alone, and needs --agent")
    return arguments


def fly_in_isolation(out, flight):
    folder = out.absolute() / flight.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "flight.json").write_text(json.dumps(flight))
    private = dict.fromkeys(["ROS_LOG_DIR", "TMPDIR"], str(folder))
    # In its own shared memory, no flight finds what the nodes of another have saved.
    private["VINS_MISSION_TF_STATE_DIR"] = "/dev/shm"
    if flight.agent and not flight.real_time:
        private["ROS_TIME_AT_BOOT"] = "0"
    environment = os.environ | private | {"OPENBLAS_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1"}
    with (folder / "flight.log").open("w") as log:
        command = [*ISOLATED, sys.executable, HERE / "fly.py"]
        ended = subprocess.run(command, cwd=folder, env=environment, stdout=log, stderr=log)
    if ended.returncode:
        results = [Result(flight.case, FAILED)]
        print((folder / "flight.log").read_text()[-500:], file=sys.stderr)
    else:
        results = [Result(*row) for row in json.loads((folder / "results.json").read_text())]
    print(folder, *results, sep="\n  ", file=sys.stderr)
    return [(flight, result) for result in results]


def main():
    arguments = parse_arguments()
    setup, agents = (dict(arguments.set), arguments.pose_frame), {"dds": arguments.agent}
    settings = {name: yaml.safe_load(value) for name, value in arguments.ours}
    equipment = arguments.wind, arguments.gnss, arguments.radio, arguments.by_hand
    rest = *equipment, settings, arguments.real_time, arguments.scale
    flights = [
        equipped(Flight(autopilot, binary, *setup, feed, case, heading, agents.get(feed), *rest))
        for autopilot in AUTOPILOTS
        if (binary := getattr(arguments, autopilot))
        for case, feed, heading in product(arguments.cases, arguments.feeds, arguments.headings)
    ]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        flown = list(chain(*pool.map(partial(fly_in_isolation, arguments.out), flights)))
    print(table(flown))
    return int(any(result.ending == FAILED for _, result in flown))


sys.exit(main())

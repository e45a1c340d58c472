"""Times the command line and the Python functions:  offline.py [logs] [replay] [offline]"""

import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from itertools import product
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from support import logs as written
from vins_mission_tf import vr_pose_to_robot, wire
from vins_mission_tf.chains.aircraft import mission_chains
from vins_mission_tf.chains.chain import Every
from vins_mission_tf.nodes import garbage
from vins_mission_tf.offline.bags import BagWriter, open_bag
from vins_mission_tf.offline.host import ReplayHost
from vins_mission_tf.offline.logs import read_log
from vins_mission_tf.offline.simulation import Flight, simulate
from vins_mission_tf.settings import load_settings

LONG_MINUTES, IMAGE_GB = 100, 3
REPLAY_GOAL = 3.0  # times the plain script's speed
CLI = [sys.executable, "-m", "vins_mission_tf.cli"]
PLAIN = [sys.executable, Path(__file__).parent / "baselines/plain_replay.py"]


def run(*command, codes=(0,)):
    """CPU seconds and peak megabytes of a whole command."""
    start = sum(os.times()[2:4])
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
        peak = int(status[0]) if status else peak
        time.sleep(0.01)
    assert process.returncode in codes, command
    return sum(os.times()[2:4]) - start, peak / 1000


def on_flight(command, flight, *arguments, bag="bag"):
    return run(*CLI, command, flight / bag, "--params", flight / "params.yaml", *arguments)


def flight_of(folder, minutes):
    if not (flight := folder / str(minutes)).exists():
        simulate(Flight(seed=12, duration=60 * minutes), flight)
    return flight


def replays(folder):
    """The two commands take turns, and the best run of each counts."""
    out = folder / "out"
    for minutes, runs in ((1, 3), (10, 1)):
        flight, ours, plain = flight_of(folder, minutes), [], []
        for _ in range(runs):
            ours.append(on_flight("replay", flight, "--out", out)[0])
            shutil.rmtree(out)
            plain.append(run(*PLAIN, flight, out)[0])
            shutil.rmtree(out)
        ratio = min(plain) / min(ours)
        yield (
            f"`replay`, {minutes} min: speed ÷ the plain script's (goal {REPLAY_GOAL:g}×)",
            f"{ratio:.1f}×" if ratio >= REPLAY_GOAL else f"**{ratio:.1f}×**",
        )


def flights(folder):
    for minutes in (1, 10, LONG_MINUTES):
        flight, out = flight_of(folder, minutes), folder / "out"
        seconds, megabytes = on_flight("replay", flight, "--out", out)
        report = (out / "report.html").stat().st_size / 1e6
        shutil.rmtree(out)
        yield (
            f"`replay`, {minutes} min",
            f"{seconds:.1f} s, {megabytes:.0f} MB; report {report:.1f} MB",
        )
        checked, megabytes = on_flight("check", flight)
        yield (
            f"`check`, {minutes} min",
            f"{checked:.1f} s, {megabytes:.0f} MB; {checked / seconds:.2f} of `replay`'s time",
        )


def images(folder):
    flight = folder / "1"
    with open_bag(flight / "bag") as source, BagWriter(flight / "images") as bag:
        image = os.urandom(int(IMAGE_GB * 1e9 / 1200))
        for topic, receipt, raw in source.messages(source.topics):
            bag.topic(topic, source.topics[topic])(receipt, raw)
            if topic == "/odometry":
                bag.topic("/image", "sensor_msgs/msg/Image")(receipt, image)
    seconds, megabytes = on_flight("replay", flight, "--out", folder / "out", bag="images")
    yield f"`replay`, 1 min with {IMAGE_GB:g} GB of images", f"{seconds:.1f} s, {megabytes:.0f} MB"


def logs(folder):
    """Reading is in CPU time, against the library's own reading of the whole file."""
    from pymavlink.DFReader import DFReader_binary
    from pyulog import ULog

    def cpu_seconds(read, path):
        return min(timeit.repeat(lambda: read(path), timer=time.process_time, number=1, repeat=2))

    libraries = {"ulg": ULog, "bin": DFReader_binary}
    for (suffix, write), megabytes in product(written.WRITERS.items(), (2, 200)):
        path = write(folder / f"log.{suffix}", written.flown())
        write(path, written.flown().repeated(round(megabytes * 1e6 / path.stat().st_size)))
        ours = cpu_seconds(read_log, path)
        ratio = ours / cpu_seconds(libraries[suffix], str(path))
        yield (
            f"Reading a .{suffix} of {megabytes} MB",
            f"{ours:.2f} s, {ratio:.2f} of the library's",
        )
        if megabytes == 2:
            for command in (["check"], ["replay", "--out", folder / "out"]):
                seconds, peak = run(*CLI, *command, path, codes=(0, 1))
                yield f"`{command[0]}` on it, 2 min", f"{seconds:.1f} s, {peak:.0f} MB"


def pauses(folder):
    """CPU time, so that the scheduler's pauses are not counted as ours."""
    host = ReplayHost(mission_chains(load_settings(folder / "10/params.yaml")))
    for port in host.outputs:
        host.listen(port, wire.encoder(port))
    longest = 0
    with open_bag(folder / "10/bag") as bag:
        receivers = host.receivers(bag)
        garbage.take_over()
        timer = Every(garbage.PERIOD_NS)
        host.each_tick.append(lambda now: timer.due(now) and garbage.collect_young())
        recorded = iter(bag.messages(receivers))
        # At the first status, rosbags compiles its serialisers. The nodes do not use rosbags.
        host.run([next(recorded)], receivers)
        for message in recorded:
            start = time.thread_time_ns()
            host.run([message], receivers)
            longest = max(longest, time.thread_time_ns() - start)
    yield "Longest pause of both aircraft chains in 10 min", f"{longest / 1e6:.1f} ms"


def conversions(folder):
    frame = {"transform": dict.fromkeys(("x", "y", "z", "pitch", "yaw", "roll"), 12.3456)}
    for count in (12_000, 120_000):
        (folder / "in.json").write_text(json.dumps({"frames": [frame] * count}))
        seconds, megabytes = run(
            *CLI, "carla", "convert", folder / "in.json", "--out", folder / "out.json"
        )
        yield f"`carla convert`, {count:,} frames", f"{seconds:.2f} s, {megabytes:.0f} MB"
    for count in (1, 100_000, 1_000_000):
        poses = np.random.default_rng(0).normal(size=(count, 7))
        seconds = min(
            timeit.repeat(lambda poses=poses: vr_pose_to_robot(poses), number=1, repeat=9)
        )
        yield f"`vr_pose_to_robot()`, {count:,} × 7", f"{seconds * 1000:.3f} ms"


PARTS = {"logs": [logs], "replay": [replays], "offline": [flights, images, pauses, conversions]}

# An installed package is compiled, so this one must be too.
compileall.compile_dir(Path(wire.__file__).parents[1], quiet=1)
print("| Interface | Measured |\n|---|---|")
with tempfile.TemporaryDirectory() as scratch:
    for measurements in (each for part in sys.argv[1:] or PARTS for each in PARTS[part]):
        for name, result in measurements(Path(scratch)):
            print(f"| {name} | {result} |", flush=True)

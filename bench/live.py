"""Times the live nodes beside their baselines, in the sourced ROS 2:  live.py [SCENARIO…]

One process publishes a flight in real time, another listens to every output, and the nodes run
between them. It prints a row of Markdown for each scenario.
"""

import gc
import math
import multiprocessing
import os
import signal
import struct
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil
import rclpy
from ament_index_python.packages import get_package_prefix
from scenarios import ODOMETRY, ROUTES, SCENARIOS, SLOW_OUTPUTS, TYPES

from vins_mission_tf import wire
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.nodes.loop import Loop, raw_publish
from vins_mission_tf.nodes.topics import message_class, qos
from vins_mission_tf.offline.simulation import Flight, streams
from vins_mission_tf.offline.simulation.sensors import EPOCH
from vins_mission_tf.offline.simulation.write import ENCODERS, write_settings
from vins_mission_tf.ports import Delivery
from vins_mission_tf.samples import SECOND, StampedPose
from vins_mission_tf.vr_samples import StampedRows

BASELINES = Path(__file__).parent / "baselines"
WARM_UP, MEASURED = 3.0, float(os.environ.get("BENCH_SECONDS", "6"))
FLIGHT = {"seed": 11, "rest": 2.0, "duration": WARM_UP + MEASURED + 0.5}
STAMP = struct.Struct("<4xiI")


def schedule(rates):
    """Due time, topic, stamp and bytes. Sensors are out of step; a headset's packet is not."""
    messages = []
    for index, (topic, hz) in enumerate(rates.items()):
        if topic in ENCODERS:
            flight = Flight(**FLIGHT, imu_rate=hz, attitude_rate=hz, odometry_rate=hz)
            for receipt, sample in streams(flight, [topic])[topic]:
                due = receipt - EPOCH + index * 700_000
                messages.append((due, topic, sample.stamp - EPOCH, ENCODERS[topic][1](sample)))
            continue
        encode = wire.ENCODERS[TYPES[topic]]("vr")
        for count in range(round(FLIGHT["duration"] * hz)):
            t, stamp = count / hz, count * SECOND // hz
            pose = Pose((0.2 * math.sin(t), 1.0, 0.1), Rotation.from_yaw(t))
            rows = [(pose.p[0], 0.05 * joint, 0.1, *pose.R) for joint in range(24)]
            sample = StampedRows(stamp, rows) if topic == "/vr/body" else StampedPose(stamp, pose)
            messages.append((stamp + 300_000, topic, stamp, encode(sample)))
    return sorted(messages)


def publish(messages, listeners, pipe):
    rclpy.init()
    node = rclpy.create_node("sensors")
    profile = qos(Delivery.BEST_EFFORT, 10)
    publishers = {t: node.create_publisher(message_class(TYPES[t]), t, profile) for t in listeners}
    give_up = time.monotonic() + 30
    while any(publishers[t].get_subscription_count() < n for t, n in listeners.items()):
        assert time.monotonic() < give_up, "a node did not subscribe"
        time.sleep(0.05)
    sends = {topic: raw_publish(publisher) for topic, publisher in publishers.items()}
    start, sent = time.time_ns() + SECOND // 2, defaultdict(dict)
    pipe.send(start)
    for due, topic, stamp, raw in messages:
        raw = raw[:4] + STAMP.pack(*divmod(start + stamp, SECOND))[4:] + raw[12:]
        if (early := start + due - time.time_ns()) > 0:
            time.sleep(early / SECOND)
        sent[topic][start + stamp] = time.time_ns()
        sends[topic](raw)
    pipe.send(dict(sent))


def listen(topics, pipe):
    rclpy.init()
    node = rclpy.create_node("listener")
    loop, heard = Loop(node), {topic: {} for topic in topics}
    for topic, times in heard.items():

        def note(raw, times=times):
            times[raw[4:12]] = time.time_ns()

        node.create_subscription(message_class(TYPES[topic]), topic, note, 1000, raw=True)
    loop.run()
    pipe.send(heard)


def command(node, variant, folder, rates):
    if variant == "pass-through":
        return [sys.executable, BASELINES / "pass_through.py", node]
    if variant != "ours":
        return [sys.executable, BASELINES / "textbook.py", node, variant]
    program = Path(get_package_prefix("vins_mission_tf"), "lib/vins_mission_tf", f"{node}_node")
    no_vins = [] if ODOMETRY in rates else ["-p", "vins.topic:=''"]
    return [
        program,
        "--ros-args",
        "-p",
        f"params_file:={folder}/params.yaml",
        *no_vins,
        "--log-level",
        "error",
    ]


def cpu_seconds(processes):
    tasks = (task for p in processes for task in Path(f"/proc/{p.pid}/task").iterdir())
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / SECOND


def start_helper(target, *arguments):
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(
        target=target, args=(*arguments, theirs), daemon=True
    )
    process.start()
    theirs.close()
    return process, ours


def measure(scenario, messages, variant, folder):
    routes = [
        (s, t) for node in scenario.nodes for s, t in ROUTES[node].items() if s in scenario.rates
    ]
    outputs = {topic for _, targets in routes for topic in targets} | set(SLOW_OUTPUTS)
    listeners = {topic: sum(source == topic for source, _ in routes) for topic in scenario.rates}
    listener, from_listener = start_helper(listen, outputs)
    nodes = [
        subprocess.Popen(command(node, variant, folder, scenario.rates)) for node in scenario.nodes
    ]
    try:
        publisher, from_publisher = start_helper(publish, messages, listeners)
        begin = from_publisher.recv() + round(WARM_UP * SECOND)
        time.sleep((begin - time.time_ns()) / SECOND)
        cpu, clock = cpu_seconds(nodes), time.monotonic()
        time.sleep(MEASURED)
        cpu = (cpu_seconds(nodes) - cpu) / (time.monotonic() - clock)
        memory = max(psutil.Process(node.pid).memory_info().rss for node in nodes)
        sent = from_publisher.recv()
        time.sleep(0.2)
        os.kill(listener.pid, signal.SIGTERM)
        heard = from_listener.recv()
        publisher.join()
    finally:
        for node in nodes:
            node.kill()
            node.wait()

    delays, expected = [], 0
    for source, targets in routes:
        for stamp, when in sent[source].items() if targets else ():
            if begin <= stamp < begin + MEASURED * SECOND:
                expected += 1
                if arrival := heard[targets[0]].get(STAMP.pack(*divmod(stamp, SECOND))[4:]):
                    delays.append((arrival - when) / 1e6)
    median, worst = np.percentile(delays or [math.nan], [50, 99])
    return {
        "cpu": 100 * cpu,
        "median": median,
        "p99": worst,
        "lost": 1 - len(delays) / expected,
        "mb": memory / 1e6,
    }


def row(name, folder):
    scenario = SCENARIOS[name]
    messages = schedule(scenario.rates)
    gc.freeze()
    variants = ["ours"] if "×" in name else ["ours", "textbook", "pass-through"]
    if len(scenario.nodes) == 1 and os.environ["ROS_DISTRO"] != "humble":
        variants.append("events")
    results = {variant: measure(scenario, messages, variant, folder) for variant in variants}
    ours = results["ours"]

    def ratio(variant, key):
        return f"{ours[key] / results[variant][key]:.2f}" if variant in results else "–"

    dds = "Cyclone" if "cyclone" in os.environ.get("RMW_IMPLEMENTATION", "") else "Fast DDS"
    cells = [f"{os.environ['ROS_DISTRO'].title()}, {dds}", name, f"{ours['cpu']:.1f}"]
    cells += [ratio(variant, "cpu") for variant in ("textbook", "pass-through", "events")]
    cells += [f"{ours[key]:.2f} ({ratio('textbook', key)})" for key in ("median", "p99")]
    cells += [
        f"{ours['lost']:.1%}"
        + (f" ({results['textbook']['lost']:.1%})" if "textbook" in results else ""),
        f"{ours['mb']:.0f}",
    ]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    os.environ.update(ROS_DOMAIN_ID="17", OPENBLAS_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as scratch:
        write_settings(Flight(), Path(scratch))
        for chosen in sys.argv[1:] or SCENARIOS:
            print(row(chosen, scratch), flush=True)

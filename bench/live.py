"""Times the live nodes beside their baselines, in the sourced ROS 2:  live.py SECONDS SCENARIO…

One process publishes a flight in real time, another listens to every output, and the nodes run
between them. It prints the measurements as JSON, by scenario and variant.
"""

import gc
import json
import multiprocessing
import os
import signal
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import rclpy
from ament_index_python.packages import get_package_prefix
from scenarios import CAMERA_IMU, CLOUD, DELAYS, SCENARIOS, SLOW_OUTPUTS, TYPES, WITNESSES
from sensors import schedule

from vins_mission_tf.nodes.loop import Loop
from vins_mission_tf.nodes.topics import message_class, qos
from vins_mission_tf.offline.simulation import Flight
from vins_mission_tf.offline.simulation.write import write_settings
from vins_mission_tf.ports import Delivery
from vins_mission_tf.samples import SECOND

BASELINES = Path(__file__).parent / "baselines"
WARM_UP_S, MEASURED_S = 4.0, float(sys.argv[1])
TEXTBOOKS = ("textbook", "events")
FALLBACK = [
    *(sys.executable, "-c"),
    "from vins_mission_tf.nodes import executors, mission\n"
    "executors.BINDINGS = 'rclpy'\nmission.mission_nodes()",
]
BUSY = [sys.executable, "-c", "while True: pass"]
STAMP = struct.Struct("<4xiI")


def publish(messages, listeners, pipe):
    rclpy.init()
    node = rclpy.create_node("sensors")
    publishers = {}
    for topic in listeners:
        profile = qos(Delivery.RELIABLE if topic == CLOUD else Delivery.BEST_EFFORT, 10)
        publishers[topic] = node.create_publisher(message_class(TYPES[topic]), topic, profile)
    give_up = time.monotonic() + 30
    while any(publishers[t].get_subscription_count() < n for t, n in listeners.items()):
        assert time.monotonic() < give_up, "a node did not subscribe"
        time.sleep(0.05)
    start, sent = time.time_ns() + SECOND // 2, defaultdict(dict)
    pipe.send(start)
    for due, topic, stamp, raw in messages:
        raw = raw[:4] + STAMP.pack(*divmod(start + stamp, SECOND))[4:] + raw[12:]
        if (early := start + due - time.time_ns()) > 0:
            time.sleep(early / SECOND)
        sent[topic][start + stamp] = time.time_ns()
        publishers[topic].publish(raw)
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


def our_command(program, folder, *parameters):
    parameters = [f"params_file:={folder}/params.yaml", "autopilot.feed:=mavros", *parameters]
    options = [word for parameter in parameters for word in ("-p", parameter)]
    path = Path(get_package_prefix("vins_mission_tf"), "lib/vins_mission_tf", program)
    return [path, "--ros-args", *options, "--log-level", "error"]


def commands(name, variant, folder):
    """One command line for each of the variant's processes."""
    scenario = SCENARIOS[name]
    one_imu = CAMERA_IMU not in scenario.rates
    if variant == "pass-through":
        return [[sys.executable, BASELINES / "pass_through.py", name]]
    if variant in TEXTBOOKS:
        options = [variant, "one-imu"] if one_imu else [variant]
        nodes = ["cloud"] if scenario.points else scenario.nodes
        return [[sys.executable, BASELINES / "textbook.py", node, *options] for node in nodes]
    parameters = [*scenario.parameters, *(["camera_imu.topic:=''"] if one_imu else [])]
    parameters += [f"record.folder:={folder}/flights"] if variant == "recording" else []
    program, *arguments = our_command(scenario.program, folder, *parameters)
    return [[*(FALLBACK if variant == "fallback" else [program]), *arguments]]


def with_children(processes):
    parents = [psutil.Process(process.pid) for process in processes]
    return [each for parent in parents for each in (parent, *parent.children())]


def cpu_seconds(processes):
    tasks = (
        task for p in with_children(processes) for task in Path(f"/proc/{p.pid}/task").iterdir()
    )
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / SECOND


def start_helper(target, *arguments):
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(
        target=target, args=(*arguments, theirs), daemon=True
    )
    process.start()
    theirs.close()
    return process, ours


def start_process(stack, command):
    process = stack.enter_context(subprocess.Popen(command))
    stack.callback(process.kill)
    return process


def measure(name, messages, variant, folder):
    scenario, figures = SCENARIOS[name], {}
    routes, lines = scenario.routes(), commands(name, variant, folder)
    outputs = {topic for _, targets in routes for topic in targets} | set(SLOW_OUTPUTS)
    sources = [source for source, _ in routes]
    readers = Counter(sources if len(lines) > 1 else set(sources))
    if variant in TEXTBOOKS:
        readers = {topic: 0 if topic in WITNESSES else count for topic, count in readers.items()}
    listener, from_listener = start_helper(listen, outputs)
    with ExitStack() as stack:
        os.environ["VINS_MISSION_TF_STATE_DIR"] = stack.enter_context(
            tempfile.TemporaryDirectory(dir="/dev/shm")
        )
        nodes = [start_process(stack, line) for line in lines]
        if scenario.points:
            start_process(stack, our_command("mission_nodes", folder, "camera_imu.topic:=''"))
        publisher, from_publisher = start_helper(publish, messages, readers)
        begin = from_publisher.recv() + round(WARM_UP_S * SECOND)
        for _ in os.sched_getaffinity(0) if scenario.busy_cores else ():
            start_process(stack, BUSY)
        time.sleep((begin - time.time_ns()) / SECOND)
        if scenario.restart:
            nodes[0].kill()
            nodes[0].wait()
            restarted, nodes = time.time_ns(), [start_process(stack, lines[0])]
        cpu, clock = cpu_seconds(nodes), time.monotonic()
        time.sleep(MEASURED_S)
        figures["cpu"] = (cpu_seconds(nodes) - cpu) / (time.monotonic() - clock)
        figures["mb"] = sum(each.memory_info().rss for each in with_children(nodes)) / 1e6
        sent = from_publisher.recv()
        time.sleep(0.2)
        os.kill(listener.pid, signal.SIGTERM)
        heard = from_listener.recv()
        publisher.join()

    for file in Path(folder).glob("flights/*.mcap"):
        figures["mb a minute"] = file.stat().st_size / 1e6 * 60 / (WARM_UP_S + MEASURED_S)
        file.unlink()
    if scenario.restart:
        # Only a pose that was sent to the new process counts, and not a late one of the old.
        delays = delays_ns(sent, heard, DELAYS["pose"], begin)
        arrivals = [when + delay for when, delay in delays if when > restarted and delay]
        return {"restart_s": (min(arrivals) - restarted) / SECOND} if arrivals else {}
    firsts = [(source, targets[0]) for source, targets in routes if targets]
    delays = [delay for route in firsts for _, delay in delays_ns(sent, heard, route, begin)]
    figures["lost"] = delays.count(None) / len(delays)
    for output, route in DELAYS.items():
        delays = [d for _, d in delays_ns(sent, heard, route, begin)] if route in firsts else []
        if delays:
            figures[f"{output} lost"] = delays.count(None) / len(delays)
        if ms := [delay / 1e6 for delay in delays if delay]:
            figures[f"{output} median"], figures[f"{output} 99 %"] = np.percentile(ms, [50, 99])
    return figures


def delays_ns(sent, heard, route, begin):
    """When each measured input was sent, and the delay of its output: None if that never came."""
    source, target = route
    for stamp, when in sent[source].items():
        if begin <= stamp < begin + MEASURED_S * SECOND:
            arrival = heard[target].get(STAMP.pack(*divmod(stamp, SECOND))[4:])
            yield when, arrival and arrival - when


def measure_all(name, folder):
    scenario = SCENARIOS[name]
    messages = schedule(scenario, WARM_UP_S + MEASURED_S + 0.5)
    gc.freeze()
    variants = ["ours", *scenario.baselines]
    if "events" in variants and os.environ["ROS_DISTRO"] == "humble":
        variants.remove("events")
    return {variant: measure(name, messages, variant, folder) for variant in variants}


if __name__ == "__main__":
    os.environ.update(ROS_DOMAIN_ID="17", OPENBLAS_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as scratch:
        write_settings(Flight(), Path(scratch))
        print(json.dumps({name: measure_all(name, scratch) for name in sys.argv[2:]}))

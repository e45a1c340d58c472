"""Real nodes in a ROS domain of their own, and a node that talks to them."""

import os
import signal
import site
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import rclpy
from ament_index_python.packages import get_package_prefix
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from rosidl_runtime_py.utilities import get_message
from scipy.spatial.transform import Rotation as Scipy
from std_srvs.srv import Trigger
from tf2_ros import Buffer, TransformListener

from support import ROOT
from support.scene import START
from vins_mission_tf.offline.simulation import in_order
from vins_mission_tf.offline.simulation.write import ENCODERS

PATIENCE = 40
LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def wait_for(condition, patience=PATIENCE):
    give_up = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < give_up, "timed out"
        time.sleep(0.02)
    return result


def stamp_of(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def xyz(v):
    return (v.x, v.y, v.z)


def xyzw(q):
    return (q.x, q.y, q.z, q.w)


def look_up(buffer, parent, child, stamp=0):
    when = Time(nanoseconds=stamp)
    wait_for(lambda: buffer.can_transform(parent, child, when))
    transform = buffer.lookup_transform(parent, child, when).transform
    return xyz(transform.translation), Scipy.from_quat(xyzw(transform.rotation))


def executable(name):
    return str(Path(get_package_prefix("vins_mission_tf"), "lib/vins_mission_tf", name))


class Process:
    def __init__(self, command, environment, log):
        self.log = log
        with log.open("w") as file:
            self.popen = subprocess.Popen(
                command, env=environment, stdout=file, stderr=file, start_new_session=True
            )

    def output(self):
        return self.log.read_text()

    def child(self, name):
        def running():
            for child in psutil.Process(self.popen.pid).children():
                with suppress(psutil.Error):
                    if any(name in word for word in child.cmdline()[:2]):
                        return child
            return None

        return wait_for(running)

    def stop(self):
        """As Ctrl-C does. Returns the exit code."""
        if self.popen.poll() is None:
            self.popen.send_signal(signal.SIGINT)
        try:
            return self.popen.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            os.killpg(self.popen.pid, signal.SIGKILL)
            return self.popen.wait()


class Ros:
    def __init__(self, domain, folder):
        self.environment = os.environ | {
            "ROS_DOMAIN_ID": str(domain),
            "PYTHONUNBUFFERED": "1",
            "VINS_MISSION_TF_STATE_DIR": str(folder),
            # The shipped files record flights in the home folder.
            "HOME": str(folder),
            "PYTHONUSERBASE": site.getuserbase(),
        }
        self._folder, self._processes, self._threads, self._listeners = folder, [], [], []
        self._closing = threading.Event()
        self._context = rclpy.Context()
        self._context.init(domain_id=domain)
        self.node = rclpy.create_node("test", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.in_background(self._spin)

    def _spin(self):
        while not self._closing.is_set():
            self._executor.spin_once(0.05)

    def in_background(self, job):
        self._threads.append(threading.Thread(target=job))
        self._threads[-1].start()
        return self._threads[-1]

    def close(self):
        self._closing.set()
        for process in self._processes:
            process.stop()
            print(process.output())
        for thread in self._threads:
            thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def start(self, *command):
        log = self._folder / f"process{len(self._processes)}.log"
        self._processes.append(Process(list(map(str, command)), self.environment, log))
        return self._processes[-1]

    def launch(self, file, **arguments):
        pairs = [f"{name}:={value}" for name, value in arguments.items()]
        return self.start(sys.executable, ROOT / "scripts/ros2_launch.py", file, *pairs)

    def run(self, name, *arguments):
        return self.start(executable(name), "--ros-args", *arguments)

    def record(self, topic, msgtype, qos=1000):
        messages, kind = [], get_message(msgtype)
        self.node.create_subscription(
            kind, topic, lambda raw: messages.append(deserialize_message(raw, kind)), qos, raw=True
        )
        return messages

    def statuses(self):
        """A function that gives a node's latest status message."""
        arrays = self.record("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
        return lambda name: next(
            (s.message for a in arrays[::-1] for s in a.status if s.name == name), ""
        )

    def all_statuses(self):
        """A function that gives every status message of a node so far, one a line."""
        arrays = self.record("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
        return lambda name: "\n".join(s.message for a in arrays for s in a.status if s.name == name)

    def tf(self, seconds=10):
        buffer = Buffer(rclpy.duration.Duration(seconds=seconds))
        self._listeners.append(TransformListener(buffer, self.node))
        return buffer

    def call(self, name, service=Trigger, **fields):
        client = self.node.create_client(service, name)
        assert client.wait_for_service(PATIENCE)

        def attempt():
            # A reply can be lost while the two sides are still discovering each other.
            future, done = client.call_async(service.Request(**fields)), threading.Event()
            future.add_done_callback(lambda _: done.set())
            return done.wait(3) and future.result()

        return wait_for(attempt)

    def publisher(self, topic, msgtype, qos=qos_profile_sensor_data):
        return self.node.create_publisher(get_message(msgtype), topic, qos)


class Sensors:
    """Best-effort publishers that play a scene in real time."""

    def __init__(self, ros, topics, namespace=""):
        self._ros, self._namespace, self.publishers, self.start = ros, namespace, {}, None
        for topic in topics:
            self.revive(topic)

    def revive(self, topic):
        self.publishers[topic] = self._ros.publisher(self._namespace + topic, ENCODERS[topic][0])

    def kill(self, topic):
        publisher = self.publishers.pop(topic)
        time.sleep(0.05)
        self._ros.node.destroy_publisher(publisher)

    def play(self, streams):
        wait_for(lambda: all(p.get_subscription_count() for p in self.publishers.values()))
        self.start = time.time_ns()
        return self._ros.in_background(lambda: self._play(streams, self.start - START))

    def seconds(self, stamp=None):
        return ((stamp or time.time_ns()) - self.start) / 1e9

    def _play(self, streams, shift):
        for topic, receipt, sample in in_order(streams):
            if self._ros._closing.wait(max(receipt + shift - time.time_ns(), 0) / 1e9):
                return
            if publisher := self.publishers.get(topic):
                publisher.publish(ENCODERS[topic][1](sample._replace(stamp=sample.stamp + shift)))

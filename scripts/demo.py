"""Launches the nodes on a simulated flight, records what they publish, and compares with truth."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import AccelStamped
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from rosidl_runtime_py.utilities import get_message

from vins_mission_tf.offline.bags import BagWriter
from vins_mission_tf.offline.files import output_folder
from vins_mission_tf.offline.replay import replay
from vins_mission_tf.offline.simulation import Flight, simulate
from vins_mission_tf.settings import load_settings

OUT = Path(__file__).resolve().parents[1] / "out" / "demo"
FLIGHT = Flight(seed=1, duration=18.0)
FAULT_AT = 10.0
RECORDED = {
    "/mission/odometry": "nav_msgs/msg/Odometry",
    "/mission/fast_odometry": "nav_msgs/msg/Odometry",
    "/mission/flight_imu/acceleration": "geometry_msgs/msg/AccelStamped",
}
# The runaway is stopped within this, and the pose comes back within it too.
MAX_ERROR = 1.0


def seconds(message: Odometry | AccelStamped) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def fly(end: float) -> dict[str, list]:
    received = {topic: [] for topic in RECORDED}
    rclpy.init()
    node = rclpy.create_node("demo")
    for topic, msgtype in RECORDED.items():
        node.create_subscription(get_message(msgtype), topic, received[topic].append, 1000)
    arguments = [f"params:={OUT}/flight/params.yaml", f"bag:={OUT}/flight/bag"]
    launcher = Path(__file__).with_name("ros2_launch.py")
    launch = subprocess.Popen(
        [sys.executable, launcher, "mission.launch.py", *arguments], start_new_session=True
    )
    poses, give_up = received["/mission/odometry"], time.monotonic() + FLIGHT.duration + 45
    try:
        while launch.poll() is None and time.monotonic() < give_up:
            rclpy.spin_once(node, timeout_sec=0.1)
            if poses and seconds(poses[-1]) >= end:
                break
    finally:
        launch.send_signal(signal.SIGINT)
        launch.wait()
    return received


def main() -> int:
    # A domain of its own keeps the demo away from an aircraft on this computer.
    os.environ["ROS_DOMAIN_ID"] = str(60 + os.getpid() % 40)
    simulate(FLIGHT, OUT / "flight", [("runaway-restart", FAULT_AT)])
    truth = np.loadtxt(OUT / "flight/truth.csv", delimiter=",", skiprows=1)
    received = fly(truth[-1, 0] - 0.2)
    if not all(received.values()):
        print("The nodes did not publish; their messages above say why.", file=sys.stderr)
        return 1
    with output_folder(OUT / "live", "demo") as folder, BagWriter(folder / "bag") as bag:
        for topic, messages in received.items():
            for message in messages:
                write = bag.topic(topic, RECORDED[topic])
                write(int(seconds(message) * 1e9), serialize_message(message))

    summary = replay(OUT / "flight/bag", load_settings(OUT / "flight/params.yaml"), OUT / "replay")
    first = seconds(received["/mission/odometry"][0]) - truth[0, 0]
    heading = summary["latches"][0]["heading_deg"]
    true_heading = (90 - np.degrees(FLIGHT.start_yaw)) % 360
    print(f"\nROS 2 {os.environ['ROS_DISTRO']}: latched, with the first pose at {first:.2f} s")
    print(f"Heading at the latch, in replay: {heading:.1f}° (truth {true_heading:.1f}°)")
    print(f"At {FAULT_AT:g} s VINS runs away at 2 m/s², falls silent, and restarts.")
    errors = []
    for topic in ("/mission/odometry", "/mission/fast_odometry"):
        times = [seconds(message) for message in received[topic]]
        points = [(p.x, p.y, p.z) for p in (m.pose.pose.position for m in received[topic])]
        expected = np.column_stack([np.interp(times, truth[:, 0], truth[:, i]) for i in (1, 2, 3)])
        error, t = np.linalg.norm(points - expected, axis=1), np.array(times) - truth[0, 0]
        stop = np.diff(t).argmax()
        errors.append(error.max() if t[-1] > FLIGHT.duration - 1 else np.inf)
        print(
            f"{topic}: {np.sqrt(np.mean(error[t < FAULT_AT] ** 2)):.3f} m RMS while healthy; "
            f"stopped at {t[stop]:.2f} s, {error[stop]:.2f} m off; "
            f"back at {t[stop + 1]:.2f} s, {error[stop + 1]:.2f} m off"
        )
    print(f"Recording: {OUT / 'live/bag'}\nReport:    {OUT / 'replay/report.html'}")
    return 0 if max(errors) < MAX_ERROR else 1


if __name__ == "__main__":
    sys.exit(main())

"""Launches an installed package with its shipped file, and needs nothing that it does not need."""

import shutil
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import rclpy
from ament_index_python.packages import get_package_share_directory
from geometry_msgs.msg import AccelStamped, PoseStamped
from sensor_msgs.msg import Imu

params = Path(get_package_share_directory("vins_mission_tf"), "config/mission.yaml")
command = [sys.executable, Path(__file__).parents[2] / "scripts/ros2_launch.py"]
if find_spec("ros2launch") and shutil.which("ros2"):
    command = ["ros2", "launch", "--noninteractive", "vins_mission_tf"]
# A shell's background job would hand down an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)
launch = subprocess.Popen([*command, "mission.launch.py", f"params:={params}", "record:=false"])
rclpy.init()
node, heard = rclpy.create_node("bench"), set()
node.create_subscription(PoseStamped, "mission/pose", lambda _: heard.add("pose"), 10)
node.create_subscription(
    AccelStamped, "mission/flight_imu/acceleration", lambda _: heard.add("a"), 10
)
imu, pose = Imu(), PoseStamped()
imu.linear_acceleration.z = 9.81
sources = {"camera_pose": pose, "mavros/imu/data": imu, "mavros/imu/data_raw": imu}
publishers = {topic: node.create_publisher(type(m), topic, 10) for topic, m in sources.items()}

give_up = time.monotonic() + 40
while len(heard) < 2 and time.monotonic() < give_up:
    imu.header.stamp = pose.header.stamp = node.get_clock().now().to_msg()
    for topic, message in sources.items():
        publishers[topic].publish(message)
    time.sleep(0.02)
    rclpy.spin_once(node, timeout_sec=0)
launch.send_signal(signal.SIGINT)
sys.exit(launch.wait() or 2 - len(heard))

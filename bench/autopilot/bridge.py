"""The baseline: passes VINS's poses and the set-points on to MAVROS, and checks nothing.

Its mission frame is VINS's world. With `aligned`, it first turns and moves that world onto the
autopilot's own pose.
"""

import sys

import rclpy
from frames import ZERO, LevelFrame, inverse, multiply, rotate
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from ros import BEST_EFFORT, pose, vector, wxyz, xyz
from sensor_msgs.msg import Imu
from std_msgs.msg import Bool


class Bridge:
    def __init__(self, node, aligned):
        self._world = None if aligned else LevelFrame(ZERO, 0.0)
        self._position, self._attitude = ZERO, None
        self._feed = node.create_publisher(Odometry, "mavros/odometry/out", 10)
        self._goals = node.create_publisher(PoseStamped, "mavros/setpoint_position/local", 10)
        self._ready = node.create_publisher(Bool, "mission/ready", 10)
        node.create_subscription(Odometry, "odometry", self._on_odometry, BEST_EFFORT)
        node.create_subscription(PoseStamped, "mission/setpoint", self._on_setpoint, BEST_EFFORT)
        if aligned:
            node.create_subscription(Imu, "mavros/imu/data", self._on_attitude, BEST_EFFORT)
            local = "mavros/local_position/pose"
            node.create_subscription(PoseStamped, local, self._on_position, BEST_EFFORT)

    def _on_attitude(self, message):
        self._attitude = wxyz(message.orientation)

    def _on_position(self, message):
        self._position = xyz(message.pose.position)

    def _on_odometry(self, message):
        p, R = xyz(message.pose.pose.position), wxyz(message.pose.pose.orientation)
        if not self._world:
            if not self._attitude:
                return
            self._world = LevelFrame.between(self._position, self._attitude, p, R)
        message.header.frame_id, message.child_frame_id = "odom", "base_link"
        message.pose.pose = self._moved(message.pose.pose)
        message.twist.twist.linear = vector(rotate(inverse(R), xyz(message.twist.twist.linear)))
        self._feed.publish(message)
        self._ready.publish(Bool(data=True))

    def _on_setpoint(self, message):
        if self._world:
            message.pose = self._moved(message.pose)
            self._goals.publish(message)

    def _moved(self, given):
        p, R = xyz(given.position), wxyz(given.orientation)
        return pose(self._world.to_parent(p), multiply(self._world.R, R))


rclpy.init()
bridge_node = rclpy.create_node("bridge")
Bridge(bridge_node, aligned=sys.argv[1] == "true")
rclpy.spin(bridge_node)

#!/usr/bin/env python3
"""Flies a 2 m square, 1.5 m above the take-off point: ahead, left, back and right.

Start it on the pad, then switch to Offboard and arm (PX4), or start it in a Guided hover
(ArduPilot). It holds the last corner until Ctrl-C. It never arms, changes mode or lands.

It is plain rclpy, so that you can copy it.
"""

import math
import sys
from contextlib import suppress

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Bool, UInt32

CORNERS = [(0.0, 0.0), (2.0, 0.0), (2.0, 2.0), (0.0, 2.0), (0.0, 0.0)]  # m, in the mission frame
HEIGHT = 1.5  # m
ARRIVED = 0.2  # m
MAX_APPROACH = 5  # m. A surveyed origin may be far from the pad.
PERIOD = 0.05  # s. PX4 leaves Offboard unless set-points keep coming.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Square(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("square")
        self.corners = [(x, y, HEIGHT) for x, y in CORNERS]
        self.ready = self.may_fly = self.started = False
        self.frame_count, self.frame_id = 0, ""
        self.setpoints = self.create_publisher(PoseStamped, "mission/setpoint", 10)
        self.create_subscription(UInt32, "mission/frame_count", self.on_frame_count, LATCHED)
        self.create_subscription(Bool, "mission/ready", self.on_ready, 1)
        self.create_subscription(Bool, "mission/ready_to_fly", self.on_ready_to_fly, 1)
        self.create_subscription(PoseStamped, "mission/pose", self.on_pose, 1)
        self.create_timer(PERIOD, self.send_setpoint)
        self.get_logger().info("waiting for mission/ready_to_fly; see `vins-mission-tf status`")

    def on_frame_count(self, message: UInt32) -> None:
        # After a new latch the same numbers mean other places, so the plan is void.
        if self.started and message.data != self.frame_count:
            sys.exit("The mission frame has changed. No more set-points: take over and land.")
        self.frame_count = message.data

    def on_ready(self, message: Bool) -> None:
        self.ready = message.data

    def on_ready_to_fly(self, message: Bool) -> None:
        self.may_fly = message.data

    def on_pose(self, message: PoseStamped) -> None:
        """Poses stop during a fault. The corner is then held, and the next one waits."""
        self.frame_id, p = message.header.frame_id, message.pose.position
        if not (self.ready and self.frame_count and (self.started or self.may_fly)):
            return
        if not self.started and math.dist((p.x, p.y, p.z), self.corners[0]) > MAX_APPROACH:
            sys.exit(
                f"The square begins over {MAX_APPROACH} m away, at the mission frame's origin."
            )
        self.started = True
        if len(self.corners) > 1 and math.dist((p.x, p.y, p.z), self.corners[0]) < ARRIVED:
            self.get_logger().info(f"reached {self.corners.pop(0)}")

    def send_setpoint(self) -> None:
        if self.started:
            setpoint = PoseStamped()  # Its default orientation keeps the nose along x.
            setpoint.header.stamp = self.get_clock().now().to_msg()
            setpoint.header.frame_id = self.frame_id
            p = setpoint.pose.position
            p.x, p.y, p.z = self.corners[0]
            self.setpoints.publish(setpoint)


def main() -> None:
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Square())


if __name__ == "__main__":
    main()

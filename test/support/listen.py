"""Prints the time at which each message arrives on the topics given as TOPIC=TYPE."""

import contextlib
import sys
import time

import rclpy
from rclpy.executors import ExternalShutdownException
from rosidl_runtime_py.utilities import get_message

rclpy.init()
node = rclpy.create_node("listener")
for topic, msgtype in (argument.split("=") for argument in sys.argv[1:]):
    node.create_subscription(
        get_message(msgtype), topic, lambda _, topic=topic: print(topic, time.time()), 100, raw=True
    )
with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)

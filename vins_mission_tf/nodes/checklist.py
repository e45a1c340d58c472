"""Listens to the aircraft's checklist, for `vins-mission-tf status`."""

import os
import time
from collections.abc import Generator
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.exceptions import InvalidNamespaceException
from rclpy.signals import SignalHandlerOptions

from ..errors import InputError
from ..events import Level, Status
from ..ports import Delivery
from .topics import qos

# The lines come once a second, so an older answer is that of a node which has stopped.
EXPIRY_S = 2.5


def checklists(namespace: str, timeout_s: float) -> Generator[Status, None, None]:
    """Yields each one that arrives, and a failing one for each silence."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = rclpy.create_node(
            f"_status_{os.getpid()}", namespace="/" + namespace.strip("/"), enable_rosout=False
        )
        heard: list[Any] = []
        # Best effort, so that a laptop which leaves the network holds nothing up.
        topic = node.create_subscription(
            DiagnosticArray,
            "mission/checklist",
            lambda array: heard.extend(array.status),
            qos(Delivery.BEST_EFFORT, 1),
        ).topic_name
        silence = (
            f"fail: nothing on {topic}; start the launch, or check --namespace and ROS_DOMAIN_ID"
        )
        while True:
            give_up = time.monotonic() + timeout_s
            while not heard and time.monotonic() < give_up:
                rclpy.spin_once(node, timeout_sec=0.1)
            if heard:
                status, timeout_s = heard.pop(), EXPIRY_S
                level = Level.OK if status.level == status.OK else Level.ERROR
                yield Status(
                    level, status.message, {pair.key: pair.value for pair in status.values}
                )
            else:
                yield Status(Level.ERROR, "NOT READY: nodes", {"nodes": silence})
    except InvalidNamespaceException:
        raise InputError(f"--namespace {namespace}: not a ROS namespace, such as uav1") from None
    finally:
        rclpy.shutdown()

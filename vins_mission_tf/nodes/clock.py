"""A node's time. rclpy's own reader of /clock costs as much as a whole chain, so it is replaced."""

import struct
import time
from collections.abc import Callable
from contextlib import suppress

from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from ..ports import Delivery
from ..wire import decode
from .loop import Loop
from .topics import qos


def stop_rclpys_clock(node: Node) -> None:
    for subscription in list(node.subscriptions):
        if subscription.msg_type is Clock:
            node.destroy_subscription(subscription)


def node_clock(node: Node, loop: Loop) -> Callable[[], int]:
    """Nanoseconds now. Sim time is zero until /clock starts."""
    if not node.get_parameter("use_sim_time").value:
        return time.time_ns
    now = 0

    def on_clock(raw: bytes) -> None:
        nonlocal now
        with suppress(struct.error):
            now = decode.clock(raw)

    newest = qos(Delivery.BEST_EFFORT, depth=1)
    loop.defer(node.create_subscription(Clock, "/clock", on_clock, newest, raw=True), lambda: True)
    return lambda: now

"""A node's time. rclpy's own reader of /clock costs as much as a whole chain, so it is replaced."""

import struct
import time
from collections.abc import Callable, Sequence

from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from ..ports import Delivery
from ..wire import decode
from .executors import Urgency
from .loop import Loop
from .topics import qos

OnStart = Callable[[int, Sequence[str]], None]
"""Takes the first time, and the DDS identities of /clock's publishers: none in real time."""


def stop_rclpys_clock(node: Node) -> None:
    for subscription in list(node.subscriptions):
        if subscription.msg_type is Clock:
            node.destroy_subscription(subscription)


def node_clock(node: Node, loop: Loop, on_start: OnStart) -> Callable[[], int]:
    """A function that gives the time. Sim time is zero until /clock has started."""
    if not node.get_parameter("use_sim_time").value:
        on_start(time.time_ns(), [])
        return time.time_ns
    now, started = 0, False

    def on_clock(raw: bytes) -> None:
        nonlocal now, started
        try:
            stamp = decode.clock(raw)
        except struct.error:
            return
        if stamp and not started:
            publishers = node.get_publishers_info_by_topic(subscription.topic_name)
            if started := bool(publishers):
                on_start(stamp, [bytes(each.endpoint_gid).hex() for each in publishers])
        if started:
            now = stamp

    newest = qos(Delivery.BEST_EFFORT, depth=1)
    subscription = node.create_subscription(Clock, "/clock", on_clock, newest, raw=True)
    loop.set_urgency(subscription, lambda: Urgency.BEFORE_OTHERS)
    return lambda: now

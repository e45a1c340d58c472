"""Subscribes to TF for a chain."""

from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

from .. import wire
from ..ports import Delivery, Input
from ..vr_samples import TfLinks
from .executors import Urgency
from .loop import Loop

# As in tf2's listener. /tf_static has many publishers, and the message of each must be kept.
DEPTH = 100
STATIC_QOS = QoSProfile(depth=DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
DYNAMIC_QOS = QoSProfile(depth=DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)


def listen_to_tf(node: Node, loop: Loop, port: Input[TfLinks], now: Callable[[], int]) -> None:
    receive = wire.receiver(port, "tf2_msgs/msg/TFMessage")
    static = port.delivery is Delivery.LATCHED
    profile = STATIC_QOS if static else DYNAMIC_QOS
    subscription = node.create_subscription(
        TFMessage, port.topic, lambda raw: receive(raw, now()), profile, raw=True
    )
    # TF causes no output by itself, so it wakes nobody.
    loop.set_urgency(
        subscription, lambda: Urgency.WITH_SERVICES if static else Urgency.BEFORE_OTHERS
    )

"""ROS's types and QoS for a chain's ports."""

from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosidl_runtime_py.utilities import get_message

from ..errors import InputError
from ..ports import Delivery

# When a node falls behind, DDS sheds the oldest input beyond this many messages.
INPUT_DEPTH = 100
OUTPUT_DEPTH = 20


def qos(delivery: Delivery, depth: int) -> QoSProfile:
    if delivery is Delivery.LATCHED:
        return QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    if delivery is Delivery.BEST_EFFORT:
        return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
    return QoSProfile(depth=depth)


def message_class(msgtype: str) -> Any:
    try:
        return get_message(msgtype)
    except (ImportError, AttributeError):
        package = msgtype.partition("/")[0]
        raise InputError(f"{msgtype} needs the package {package}; build and source it") from None

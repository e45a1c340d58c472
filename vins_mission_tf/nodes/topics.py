"""ROS's types and QoS for a chain's ports."""

from functools import cache
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosidl_runtime_py.utilities import get_interface

from ..errors import InputError
from ..ports import Delivery


def qos(delivery: Delivery, depth: int) -> QoSProfile:
    if delivery is Delivery.LATCHED:
        return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    if delivery is Delivery.BEST_EFFORT:
        return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
    return QoSProfile(depth=depth)


@cache
def message_class(msgtype: str) -> Any:
    """Or a service's."""
    try:
        return get_interface(msgtype)
    except (ImportError, AttributeError):
        package = msgtype.partition("/")[0]
        raise InputError(f"{msgtype} needs the package {package}; build and source it") from None

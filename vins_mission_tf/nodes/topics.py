"""ROS's types and QoS for a chain's ports."""

from functools import cache
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message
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


class RclpyMessages:
    """A `wire.MessageLibrary`."""

    def make(self, msgtype: str, /, **fields: object) -> Any:
        return message_class(msgtype)(**fields)

    def byte(self, value: int) -> bytes:
        return bytes([value])

    def serialise(self, message: Any) -> bytes:
        return bytes(serialize_message(message))

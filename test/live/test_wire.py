from rclpy.serialization import deserialize_message, serialize_message
from rosidl_runtime_py.utilities import get_message

from support.wire_laws import WireLaws


class TestAgainstRclpy(WireLaws):
    def parse(self, raw, msgtype):
        return deserialize_message(raw, get_message(msgtype))

    def dump(self, message, msgtype):
        return serialize_message(message)

    def make(self, msgtype, **fields):
        return get_message(msgtype)(**fields)

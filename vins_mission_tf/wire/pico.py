"""The Pico chain's messages."""

from collections.abc import Callable
from itertools import starmap
from struct import Struct

import numpy as np

from ..errors import MessageError
from ..geometry import Array
from ..vr_samples import (
    JOINTS,
    MAX_TRACKERS,
    SIDES,
    SINGLE,
    TRACKER,
    Buttons,
    StampedButtons,
    StampedRows,
    TfLinks,
    VrPacket,
)
from .cdr import Writer, align, check_encapsulation, read_header
from .decode import Decoders
from .encode import Encoders, pack_row
from .pico_log import LOG_TYPE, log_packet
from .pico_tf import tf_message

_DOUBLE = np.dtype("<f8")
_COUNT = Struct("<I")
# The layout of xr_msgs/Custom: the time and the head, then each of the two controllers.
_XR_HEAD = Struct("<4xq4x7fi")
_XR_CONTROLLER = Struct("<2f?3x2f3?x7fi")
_XR_STREAM_OFF = -1  # the status of a device that is switched off in the headset app
_ROW_BYTES = 7 * _DOUBLE.itemsize


def _rows(raw: bytes, offset: int, count: int) -> Array:
    if len(raw) < offset + _ROW_BYTES * count:
        raise MessageError("message is cut short")
    return np.ndarray((count, 7), _DOUBLE, raw, offset)


def pose_stamped(raw: bytes, device: str = "") -> VrPacket:
    if device not in SINGLE:
        raise MessageError("a PoseStamped does not belong on this topic")
    stamp, end = read_header(raw)
    return VrPacket(stamp, {device: _rows(raw, align(end, 8), 1)}, {}, stamp)


def pose_array(raw: bytes, device: str = "") -> VrPacket:
    stamp, end = read_header(raw)
    at = align(end, 4)
    (count,) = _COUNT.unpack_from(raw, at)
    if device == "trackers" and count <= MAX_TRACKERS:
        rows = _rows(raw, align(at + 4, 8), count) if count else np.empty((0, 7))
        return VrPacket(stamp, {f"{TRACKER}{i}": rows[i : i + 1] for i in range(count)}, {}, stamp)
    if device not in JOINTS or count != len(JOINTS[device]):
        raise MessageError("expected 24 poses for the body, 26 for a hand, or up to 5 trackers")
    return VrPacket(stamp, {device: _rows(raw, align(at + 4, 8), count)}, {}, stamp)


def joy(raw: bytes, device: str = "") -> VrPacket:
    stamp, end = read_header(raw)
    at = align(end, 4)
    (count,) = _COUNT.unpack_from(raw, at)
    if device not in SIDES or count != 4:
        raise MessageError("expected a Joy with four axes, on a joy topic")
    *axes, count = Struct("<4fI").unpack_from(raw, at + 4)
    pressed = Struct(f"<{min(count, 4)}i").unpack_from(raw, at + 24)
    return VrPacket(stamp, {}, {device: Buttons(*axes, *map(bool, pressed)).checked()}, stamp)


def xr_custom(raw: bytes, device: str = "") -> VrPacket:
    check_encapsulation(raw)
    clock, *pose, status = _XR_HEAD.unpack_from(raw)
    poses = {} if status == _XR_STREAM_OFF else {"head": np.array([pose])}
    buttons = {}
    for index, side in enumerate(SIDES):
        fields = _XR_CONTROLLER.unpack_from(raw, _XR_HEAD.size + index * _XR_CONTROLLER.size)
        x, y, click, grip, trigger, primary, secondary, menu, *pose, status = fields
        if status != _XR_STREAM_OFF:
            poses[f"{side}_controller"] = np.array([pose])
            buttons[side] = Buttons(x, y, trigger, grip, primary, secondary, menu, click).checked()
    return VrPacket(clock, poses, buttons)


def encode_pose_array(frame: str) -> Callable[[StampedRows], bytes]:
    def encode(sample: StampedRows) -> bytes:
        start = Writer().header(sample.stamp, frame).put("I", len(sample.rows)).put("0d")
        return start.bytes() + b"".join(starmap(pack_row, sample.rows))

    return encode


def encode_joy(frame: str) -> Callable[[StampedButtons], bytes]:
    def encode(sample: StampedButtons) -> bytes:
        writer = Writer().header(sample.stamp, frame).put("I", 4).put("4f", *sample.buttons[:4])
        return writer.put("5i", 4, *sample.buttons[4:]).bytes()

    return encode


def encode_doubles() -> Callable[[list[float]], bytes]:
    """With an empty layout, which ros2_control does not read."""
    return lambda data: Writer().put("3I", 0, 0, len(data)).put(f"{len(data)}d", *data).bytes()


DECODERS: Decoders = {
    VrPacket: {
        "geometry_msgs/msg/PoseStamped": pose_stamped,
        "geometry_msgs/msg/PoseArray": pose_array,
        "sensor_msgs/msg/Joy": joy,
        "xr_msgs/msg/Custom": xr_custom,
        LOG_TYPE: log_packet,
    },
    TfLinks: {"tf2_msgs/msg/TFMessage": tf_message},
}
ENCODERS: Encoders = {
    "geometry_msgs/msg/PoseArray": encode_pose_array,
    "sensor_msgs/msg/Joy": encode_joy,
    "std_msgs/msg/Float64MultiArray": encode_doubles,
}

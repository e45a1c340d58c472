"""The Pico chain's messages."""

import math
from collections.abc import Callable
from itertools import starmap
from struct import Struct

import numpy as np

from ..errors import MessageError
from ..geometry import Array
from ..samples import SECOND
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
from .cdr import ENCAPSULATION, Writer, align, check_encapsulation, check_finite, read_header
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


def _checked(buttons: Buttons) -> Buttons:
    check_finite(math.hypot(*buttons[:4]))
    return buttons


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
    buttons = Buttons(*axes, *map(bool, pressed))
    return VrPacket(stamp, {}, {device: _checked(buttons)}, stamp)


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
            buttons[side] = _checked(Buttons(x, y, trigger, grip, primary, secondary, menu, click))
    return VrPacket(clock, poses, buttons)


def encode_pose_array(frame: str) -> Callable[[StampedRows], bytes]:
    name = Writer(bytes(12)).string(frame).put("0I").bytes()[12:]
    padding = align(16 + len(name), 8) - 16 - len(name)
    pack = Struct(f"<4siI{len(name)}sI{padding}x").pack

    def encode(sample: StampedRows) -> bytes:
        stamp, rows = sample
        start = pack(ENCAPSULATION, stamp // SECOND, stamp % SECOND, name, len(rows))
        return start + b"".join(starmap(pack_row, rows))

    return encode


def encode_joy(frame: str) -> Callable[[StampedButtons], bytes]:
    def encode(sample: StampedButtons) -> bytes:
        writer = Writer().header(sample.stamp, frame).put("I", 4).put("4f", *sample.buttons[:4])
        return writer.put("5i", 4, *sample.buttons[4:]).bytes()

    return encode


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
}

"""Samples to bytes. Each function takes an output's frame names and returns its encoder."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, repeat, starmap
from struct import Struct
from typing import Any

from ..events import Diagnostics
from ..geometry import Rotation
from ..geometry.vector import ZERO
from ..samples import SECOND, Arrow, MissionFrame, Odometry, Row, StampedPose, Transforms, Twist
from .cdr import ENCAPSULATION, Writer, strings_before_doubles

Encoders = Mapping[str, Any]
"""Such functions, by message type."""

HARDWARE_ID = "vins_mission_tf"
ARROW_SHAFT, ARROW_HEAD = 0.02, 0.05  # m, their diameters
ARROW_LIFETIME_NS = SECOND // 2

_UNKNOWN_COVARIANCE = (0.0,) * 36
pack_row = Struct("<7d").pack
_STAMP = Struct("<iI")
_SEQUENCE = Struct("<4sI")


def stamped(doubles: int, *frames: str) -> tuple[Callable[..., bytes], bytes]:
    """How to pack a message that is a stamp, frame names and doubles; and those names."""
    names = strings_before_doubles(12, *frames)
    return Struct(f"<4siI{len(names)}s{doubles}d").pack, names


@lru_cache(maxsize=256)
def _link_names(links: tuple[tuple[str, str], ...]) -> list[bytes]:
    """The first element of a sequence follows its count; the others follow a double."""
    return [strings_before_doubles(12 if index else 16, *link) for index, link in enumerate(links)]


def _stamped_rows(stamps: Iterable[bytes], names: Iterable[bytes], rows: Iterable[Row]) -> bytes:
    return b"".join(chain.from_iterable(zip(stamps, names, starmap(pack_row, rows), strict=False)))


def _pack_stamp(stamp: int) -> bytes:
    return _STAMP.pack(*divmod(stamp, SECOND))


def odometry(frame: str, child: str) -> Callable[[Odometry], bytes]:
    pack, names = stamped(85, frame, child)

    def encode(sample: Odometry) -> bytes:
        stamp, (p, R), linear, angular, pose_covariance, twist_covariance = sample
        return pack(
            ENCAPSULATION,
            stamp // SECOND,
            stamp % SECOND,
            names,
            *p,
            *R,
            *(pose_covariance or _UNKNOWN_COVARIANCE),
            *(linear or ZERO),
            *(angular or ZERO),
            *(twist_covariance or _UNKNOWN_COVARIANCE),
        )

    return encode


def pose_stamped(frame: str) -> Callable[[StampedPose], bytes]:
    pack, names = stamped(7, frame)

    def encode(sample: StampedPose) -> bytes:
        stamp, (p, R) = sample
        return pack(ENCAPSULATION, stamp // SECOND, stamp % SECOND, names, *p, *R)

    return encode


def twist_stamped(frame: str) -> Callable[[Twist], bytes]:
    pack, names = stamped(6, frame)

    def encode(sample: Twist) -> bytes:
        stamp, linear, angular = sample
        return pack(ENCAPSULATION, stamp // SECOND, stamp % SECOND, names, *linear, *angular)

    return encode


def transforms() -> Callable[[Transforms], bytes]:
    def encode(sample: Transforms) -> bytes:
        stamp, links, rows = sample
        elements = _stamped_rows(repeat(_pack_stamp(stamp)), _link_names(links), rows)
        return _SEQUENCE.pack(ENCAPSULATION, len(links)) + elements

    return encode


def path(frame: str) -> Callable[[Sequence[StampedPose]], bytes]:
    def encode(poses: Sequence[StampedPose]) -> bytes:
        start = Writer().header(poses[-1].stamp, frame).put("I", len(poses)).bytes()
        first, other = (strings_before_doubles(at, frame) for at in (len(start) + 8, 12))
        stamps = [_pack_stamp(stamp) for stamp, _ in poses]
        rows = [p + R for _, (p, R) in poses]
        return start + _stamped_rows(stamps, chain([first], repeat(other)), rows)

    return encode


def boolean() -> Callable[[bool], bytes]:
    return {
        value: Writer().put("?", value).put("0I").bytes() for value in (False, True)
    }.__getitem__


def count() -> Callable[[int], bytes]:
    return lambda value: Writer().put("I", value).bytes()


def mission_frame() -> Callable[[MissionFrame], bytes]:
    return lambda sample: Writer().string(json.dumps(sample._asdict())).bytes()


def diagnostics() -> Callable[[Diagnostics], bytes]:
    def encode(sample: Diagnostics) -> bytes:
        level, message, values = sample.status
        writer = Writer().header(sample.stamp, "").put("I", 1).put("B", level)
        writer.string(sample.name).string(message).string(HARDWARE_ID).put("I", len(values))
        for key, value in values.items():
            writer.string(key).string(str(value))
        return writer.bytes()

    return encode


def arrows(frame: str) -> Callable[[Sequence[Arrow]], bytes]:
    """Markers that move with their frame, and disappear unless they are sent again."""

    def encode(sample: Sequence[Arrow]) -> bytes:
        writer = Writer().put("I", len(sample))
        for name, tip, colour in sample:
            writer.header(0, frame).string(name).put("3i", 0, 0, 0)  # its id, "arrow" and "add"
            writer.put("10d", *ZERO, *Rotation(), ARROW_SHAFT, ARROW_HEAD, 0.0)
            writer.put("4f", *colour, 1.0).put("iI", 0, ARROW_LIFETIME_NS).put("?", True)
            writer.put("I", 2).put("6d", *ZERO, *tip)
            # No colours of points, texture, text or mesh.
            writer.put("I", 0).string("").header(0, "").string("").put("2I", 0, 0)
            writer.string("").string("").string("").put("I", 0).put("?", False)
        return writer.bytes()

    return encode


ENCODERS: Encoders = {
    "diagnostic_msgs/msg/DiagnosticArray": diagnostics,
    "geometry_msgs/msg/AccelStamped": twist_stamped,
    "geometry_msgs/msg/PoseStamped": pose_stamped,
    "geometry_msgs/msg/TwistStamped": twist_stamped,
    "nav_msgs/msg/Odometry": odometry,
    "nav_msgs/msg/Path": path,
    "std_msgs/msg/Bool": boolean,
    "std_msgs/msg/String": mission_frame,
    "std_msgs/msg/UInt32": count,
    "tf2_msgs/msg/TFMessage": transforms,
    "visualization_msgs/msg/MarkerArray": arrows,
}

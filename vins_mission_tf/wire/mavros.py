"""MAVROS's own messages. It takes ENU, and converts that itself."""

from collections.abc import Callable
from struct import Struct

from ..events import Event, Level
from ..geometry.vector import ZERO
from ..samples import SECOND, Setpoint
from .cdr import ENCAPSULATION, Writer
from .encode import Encoders

_LOCAL_NED = 1
# The bits of `type_mask` that say "ignore": position, yaw, velocity, acceleration and yaw rate.
_IGNORE = (7, 1024, 56, 448, 2048)
_SEVERITY = {Level.OK: 5, Level.WARN: 4, Level.ERROR: 2}  # notice, warning and critical
_POSITION_TARGET = Struct("<4siII4sBxH4x9d2f")


def position_target() -> Callable[[Setpoint], bytes]:
    def encode(sample: Setpoint) -> bytes:
        stamp, p, R, v, a, yaw_rate = sample
        return _POSITION_TARGET.pack(
            ENCAPSULATION,
            *divmod(stamp, SECOND),
            *(4, b"map"),
            _LOCAL_NED,
            sum(bits for bits, value in zip(_IGNORE, sample[1:], strict=True) if value is None),
            *(p or ZERO),
            *(v or ZERO),
            *(a or ZERO),
            R.yaw() if R else 0.0,
            yaw_rate or 0.0,
        )

    return encode


def status_text() -> Callable[[Event], bytes]:
    return lambda event: (
        Writer().header(event.stamp, "").put("B", _SEVERITY[event.level]).string(event.detail)
    ).bytes()


ENCODERS: Encoders = {
    "mavros_msgs/msg/PositionTarget": position_target,
    "mavros_msgs/msg/StatusText": status_text,
}

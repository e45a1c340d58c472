"""What we send to PX4 over DDS, converted from ENU and FLU to its NED and FRD."""

import math
from collections.abc import Callable
from struct import Struct

from ..geometry import Vector
from ..geometry.conventions import enu_flu_from_ned_frd, heading_of, swap_enu_ned
from ..geometry.rotation import wrap
from ..samples import Px4Odometry, Setpoint
from .cdr import ENCAPSULATION
from .encode import Encoders

_UNKNOWN = (math.nan,) * 3
_VEHICLE_ODOMETRY = Struct("<4sQQB3x3f4fB3x3f3f3f3f3fBb2x")
_TRAJECTORY_SETPOINT = Struct("<4sQ3f3f3f3fff")
_CONTROL_MODE = Struct("<4sQ???5x")
# EKF2 takes the first for north, east, down. The second has z down and any heading.
_FRAME_NED, _FRAME_FRD = 1, 2
# PX4 replaces a timestamp of zero by the time of arrival, whatever the two clocks say.
_ON_ARRIVAL = 0


def _ned_variances(enu: Vector | None) -> Vector:
    east, north, up = enu or _UNKNOWN
    return north, east, up


def odometry() -> Callable[[Px4Odometry], bytes]:
    def encode(sample: Px4Odometry) -> bytes:
        x, y, z, w = enu_flu_from_ned_frd(sample.pose.R)
        microseconds = sample.stamp // 1000
        frame = _FRAME_NED if sample.north_known else _FRAME_FRD
        return _VEHICLE_ODOMETRY.pack(
            ENCAPSULATION,
            microseconds,
            microseconds,
            frame,
            *swap_enu_ned(sample.pose.p),
            *(w, x, y, z),
            frame,
            *swap_enu_ned(sample.velocity or _UNKNOWN),
            *_UNKNOWN,
            *_ned_variances(sample.position_variance),
            *(sample.orientation_variance or _UNKNOWN),
            *_ned_variances(sample.velocity_variance),
            sample.reset_count % 256,
            0,
        )

    return encode


def trajectory_setpoint() -> Callable[[Setpoint], bytes]:
    """NaN leaves a value to PX4."""

    def encode(sample: Setpoint) -> bytes:
        _, p, R, v, a, yaw_rate = sample
        return _TRAJECTORY_SETPOINT.pack(
            ENCAPSULATION,
            _ON_ARRIVAL,
            *swap_enu_ned(p or _UNKNOWN),
            *swap_enu_ned(v or _UNKNOWN),
            *swap_enu_ned(a or _UNKNOWN),
            *_UNKNOWN,
            wrap(heading_of(R)) if R else math.nan,
            math.nan if yaw_rate is None else -yaw_rate,
        )

    return encode


def control_mode() -> Callable[[Setpoint], bytes]:
    """The first true flag names the outer loop. The derivatives after it are feed-forward."""
    return lambda s: _CONTROL_MODE.pack(ENCAPSULATION, _ON_ARRIVAL, s.p, s.v, s.a)


ENCODERS: Encoders = {
    "px4_msgs/msg/OffboardControlMode": control_mode,
    "px4_msgs/msg/TrajectorySetpoint": trajectory_setpoint,
    "px4_msgs/msg/VehicleOdometry": odometry,
}

"""The aircraft's inputs, from bytes. Each autopilot link's conventions are converted here."""

import json
from collections.abc import Callable, Mapping
from math import hypot
from struct import Struct
from typing import Any

from ..errors import MessageError
from ..geometry import Pose, Rotation, Vector
from ..geometry.conventions import enu_flu_from_ned_frd, flip_flu_frd, swap_enu_ned
from ..geometry.vector import ZERO
from ..samples import (
    SECOND,
    Arming,
    Attitude,
    AutopilotPose,
    Covariance,
    Imu,
    MissionFrame,
    Odometry,
)
from .cdr import (
    MAX_MAGNITUDE,
    align,
    check_encapsulation,
    check_finite,
    read_header,
    skip_string,
    unit_rotation,
)

Decoders = Mapping[type, Mapping[str, Callable[..., Any]]]
"""By kind of sample, then by message type. A decoder takes the bytes and the input's options."""

NO_ATTITUDE = "no attitude on this topic"

_POSE = Struct("<7d")
_TWIST = Struct("<6d")
_COVARIANCE = Struct("<36d")
_NO_COVARIANCE = bytes(_COVARIANCE.size)
_IMU_ORIENTATION = Struct("<5d")
_IMU_MOTION = Struct("<104x3d72x3d")
_TIME = Struct("<4xiI")
_FLAGS = Struct("<??")
_FRD_FRAME_ENDINGS = (b"_ned\x00", b"_frd\x00")

_VEHICLE_ATTITUDE = Struct("<4xQQ4f4fB")
_VEHICLE_ODOMETRY = Struct("<4xQQ4x3f4f")
_SENSOR_COMBINED = Struct("<4xQ3f4xi3f")
_CONTROL_MODE = Struct("<4x8x?3x?")
_ACCELEROMETER_INVALID = 2**31 - 1
_MAX_MICROSECONDS = 2**31 * 10**6


def read_pose(raw: bytes, offset: int) -> Pose:
    x, y, z, qx, qy, qz, qw = _POSE.unpack_from(raw, offset)
    check_finite(hypot(x, y, z))
    return Pose((x, y, z), unit_rotation(qx, qy, qz, qw))


def _covariance(raw: bytes, offset: int) -> Covariance | None:
    """None for ROS's "unknown", and for what cannot be a covariance."""
    if raw.startswith(_NO_COVARIANCE, offset):
        return None
    values = _COVARIANCE.unpack_from(raw, offset)
    return values if hypot(*values) < 1e30 and min(values[::7]) >= 0.0 else None


def pose_stamped(raw: bytes) -> Odometry:
    stamp, end = read_header(raw)
    return Odometry(stamp, read_pose(raw, align(end, 8)))


def pose_with_covariance(raw: bytes) -> Odometry:
    stamp, end = read_header(raw)
    at = align(end, 8)
    return Odometry(stamp, read_pose(raw, at), pose_covariance=_covariance(raw, at + _POSE.size))


def transform_stamped(raw: bytes) -> Odometry:
    stamp, end = read_header(raw)
    return Odometry(stamp, read_pose(raw, align(skip_string(raw, end), 8)))


def odometry(raw: bytes) -> Odometry:
    """A twist of exact zeros, or of NaN, is one that the source does not compute."""
    stamp, end = read_header(raw)
    at = align(skip_string(raw, end), 8)
    twist_at = at + _POSE.size + _COVARIANCE.size
    twist = _TWIST.unpack_from(raw, twist_at)
    linear, angular = twist[:3], twist[3:]
    return Odometry(
        stamp,
        read_pose(raw, at),
        linear if 0 < hypot(*linear) < MAX_MAGNITUDE else None,
        angular if 0 < hypot(*angular) < MAX_MAGNITUDE else None,
        _covariance(raw, at + _POSE.size),
        _covariance(raw, twist_at + _TWIST.size),
    )


def autopilot_pose(raw: bytes) -> AutopilotPose:
    stamp, end = read_header(raw)
    return AutopilotPose(stamp, read_pose(raw, align(end, 8)))


def autopilot_odometry(raw: bytes) -> AutopilotPose:
    stamp, end = read_header(raw)
    return AutopilotPose(stamp, read_pose(raw, align(skip_string(raw, end), 8)))


def px4_pose(raw: bytes) -> AutopilotPose:
    """PX4's own estimate is always in NED."""
    check_encapsulation(raw)
    sent, sampled, north, east, down, w, x, y, z = _VEHICLE_ODOMETRY.unpack_from(raw)
    check_finite(hypot(north, east, down))
    X_LB = Pose(swap_enu_ned((north, east, down)), enu_flu_from_ned_frd(unit_rotation(x, y, z, w)))
    return AutopilotPose(px4_stamp(sampled or sent), X_LB)


def _attitude(x: float, y: float, z: float, w: float, convention: str | None) -> Rotation:
    if not (x or y or z or w):
        raise MessageError(NO_ATTITUDE)
    R = unit_rotation(x, y, z, w)
    return enu_flu_from_ned_frd(R) if convention == "ned_frd" else R


def imu_attitude(raw: bytes, convention: str | None = None) -> Attitude:
    stamp, end = read_header(raw)
    x, y, z, w, variance = _IMU_ORIENTATION.unpack_from(raw, align(end, 8))
    if variance < 0.0:
        raise MessageError(NO_ATTITUDE)
    return Attitude(stamp, _attitude(x, y, z, w, convention))


def pose_attitude(raw: bytes, convention: str | None = None) -> Attitude:
    stamp, end = read_header(raw)
    _, _, _, x, y, z, w = _POSE.unpack_from(raw, align(end, 8))
    return Attitude(stamp, _attitude(x, y, z, w, convention))


def px4_stamp(microseconds: int) -> int:
    if microseconds >= _MAX_MICROSECONDS:
        raise MessageError("stamp is not in microseconds")
    return microseconds * 1000


def px4_attitude(raw: bytes, convention: str | None = None) -> Attitude:
    check_encapsulation(raw)
    sent, sampled, w, x, y, z, dw, dx, dy, dz, count = _VEHICLE_ATTITUDE.unpack_from(raw)
    check_finite(hypot(dw, dx, dy, dz))
    # PX4 gives the reset about NED's z, which points down.
    reset_yaw = -Rotation(dx, dy, dz, dw).turn_about_z()
    R_AB = _attitude(x, y, z, w, convention or "ned_frd")
    return Attitude(px4_stamp(sampled or sent), R_AB, count, reset_yaw)


def _motion(stamp: int, rate: Vector, force: Vector, frd: bool) -> Imu:
    check_finite(hypot(*rate, *force))
    if force == ZERO:
        raise MessageError("force is exactly zero: no accelerometer, or gravity already removed")
    return Imu(stamp, flip_flu_frd(rate), flip_flu_frd(force)) if frd else Imu(stamp, rate, force)


def imu(raw: bytes, axes: str | None = None) -> Imu:
    """Covariances are ignored, because ArduPilot marks good data with −1."""
    stamp, end = read_header(raw)
    wx, wy, wz, fx, fy, fz = _IMU_MOTION.unpack_from(raw, align(end, 8))
    frd = axes == "frd" if axes else raw.endswith(_FRD_FRAME_ENDINGS, 0, end)
    return _motion(stamp, (wx, wy, wz), (fx, fy, fz), frd)


def px4_imu(raw: bytes, axes: str | None = None) -> Imu:
    check_encapsulation(raw)
    stamp, wx, wy, wz, accelerometer_delay, fx, fy, fz = _SENSOR_COMBINED.unpack_from(raw)
    if accelerometer_delay == _ACCELEROMETER_INVALID:
        raise MessageError("accelerometer is marked invalid")
    return _motion(px4_stamp(stamp), (wx, wy, wz), (fx, fy, fz), axes != "flu")


def bool_arming(raw: bytes) -> Arming:
    return Arming(bool(raw[4]), periodic=False)


def mavros_arming(raw: bytes) -> Arming:
    connected, armed = _FLAGS.unpack_from(raw, read_header(raw)[1])
    return Arming(armed if connected else None, periodic=True)


def px4_arming(raw: bytes) -> Arming:
    armed, offboard = _CONTROL_MODE.unpack_from(raw)
    return Arming(armed, periodic=True, offboard=offboard)


def ardupilot_arming(raw: bytes) -> Arming:
    _vehicle_type, armed = _FLAGS.unpack_from(raw, read_header(raw)[1])
    # It is latched. Early builds send it only when something has changed.
    return Arming(armed, periodic=False)


def clock(raw: bytes) -> int:
    seconds, nanoseconds = _TIME.unpack_from(raw)
    return int(seconds * SECOND + nanoseconds)


def mission_frame(raw: bytes) -> MissionFrame:
    try:
        fields = json.loads(raw[8 : skip_string(raw, 4) - 1])
        R_MB, resting = unit_rotation(*fields["R_MB"]), bool(fields["resting"])
        return MissionFrame(int(fields["stamp"]), int(fields["latched"]), R_MB, resting)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise MessageError("not from alignment_node") from None


DECODERS: Decoders = {
    Odometry: {
        "nav_msgs/msg/Odometry": odometry,
        "geometry_msgs/msg/PoseStamped": pose_stamped,
        "geometry_msgs/msg/PoseWithCovarianceStamped": pose_with_covariance,
        "geometry_msgs/msg/TransformStamped": transform_stamped,
    },
    Attitude: {
        "sensor_msgs/msg/Imu": imu_attitude,
        "geometry_msgs/msg/PoseStamped": pose_attitude,
        "px4_msgs/msg/VehicleAttitude": px4_attitude,
    },
    Imu: {"sensor_msgs/msg/Imu": imu, "px4_msgs/msg/SensorCombined": px4_imu},
    Arming: {
        "std_msgs/msg/Bool": bool_arming,
        "mavros_msgs/msg/State": mavros_arming,
        "px4_msgs/msg/VehicleControlMode": px4_arming,
        "ardupilot_msgs/msg/Status": ardupilot_arming,
    },
    AutopilotPose: {
        "geometry_msgs/msg/PoseStamped": autopilot_pose,
        "nav_msgs/msg/Odometry": autopilot_odometry,
        "px4_msgs/msg/VehicleOdometry": px4_pose,
    },
    MissionFrame: {"std_msgs/msg/String": mission_frame},
}

"""Every axis convention of the aircraft, stated once. The letters are those of docs/frames.md."""

import math

from .pose import Pose
from .rotation import Rotation, wrap
from .vector import Vector

G = 9.80665  # m/s², standard gravity
GRAVITY: Vector = (0.0, 0.0, -G)

# FLU: forward, left, up. FRD: forward, right, down. Optical: right, down, forward.
R_FLU_OPTICAL = Rotation(-0.5, 0.5, -0.5, 0.5)
R_FLU_FRD = Rotation(1.0, 0.0, 0.0, 0.0)
R_ENU_NED = Rotation(math.sqrt(0.5), math.sqrt(0.5), 0.0, 0.0)
# A is east, north, up. N is north, west, up.
R_AN = Rotation.from_yaw(math.pi / 2)


def flip_flu_frd(v: Vector) -> Vector:
    """FLU coordinates to FRD, or back."""
    return (v[0], -v[1], -v[2])


def swap_enu_ned(v: Vector) -> Vector:
    """ENU coordinates to NED, or back."""
    return (v[1], v[0], -v[2])


def enu_flu_from_ned_frd(R_NED_FRD: Rotation) -> Rotation:
    """Both changes of axes are half turns, so it also converts back."""
    return R_ENU_NED @ R_NED_FRD @ R_FLU_FRD


def heading_of(R_AB: Rotation) -> float:
    """The compass angle, 0 to 2π: zero is north and clockwise is positive."""
    return (math.pi / 2 - R_AB.yaw()) % math.tau


def heads_north(heading: float) -> bool:
    """To within 1°, as an autopilot does from its boot until it has read a compass."""
    return abs(wrap(heading)) < math.radians(1)


def north_from_level(heading: float) -> Rotation:
    """`R_NH`: the level frame H, whose x has this compass heading, in north, west, up."""
    return Rotation.from_yaw(-heading)


def world_alignment(R_level: Rotation, R_WB: Rotation) -> Rotation:
    """`R_HW`, which levels VINS's world. Both arguments are the attitude at the same instant."""
    return R_level @ R_WB.inverse()


def level_fit(X_FB: Pose, X_GB: Pose) -> Pose:
    """`X_GF`, for two level frames, from the aircraft's pose in each."""
    R_GF = Rotation.from_yaw((X_GB.R @ X_FB.R.inverse()).turn_about_z())
    return Pose(X_GB.p, R_GF) @ Pose(X_FB.p).inverse()

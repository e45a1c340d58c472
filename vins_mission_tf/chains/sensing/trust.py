"""Whether an IMU's mean readings agree with gravity and with the attitude, and if not, why."""

import math
from enum import Enum, auto
from typing import NamedTuple

from ...geometry import Vector
from ...geometry.conventions import G
from ...geometry.vector import UP, angle_between, norm, scale
from .spec import ImuSpec

# An uncalibrated accelerometer is off by 0.4 m/s², and a mount that is 5° off adds 0.85.
MAX_FORCE_ERROR_AT_REST = 1.3  # m/s²
MAX_FORCE_ERROR_IN_MOTION = 3.0  # m/s²
# Twice the bias of the worst raw gyro that we know of.
MAX_RATE_BIAS = 0.16  # rad/s


class Defect(Enum):
    GRAVITY_REMOVED = auto()
    FORCE_UNITS = auto()
    RATE_UNITS = auto()
    AXES = auto()


class ImuProblem(NamedTuple):
    defect: Defect
    text: str


def force_problem(spec: ImuSpec, force_B: Vector, up_B: Vector, resting: bool) -> ImuProblem | None:
    """`force_B` is a mean, and `up_B` is where the attitude has up."""
    tolerance = MAX_FORCE_ERROR_AT_REST if resting else MAX_FORCE_ERROR_IN_MOTION
    # A multirotor that holds its height in a long turn feels only its thrust.
    thrust = scale(UP, G / max(up_B[2], 0.5))
    possible = [scale(up_B, G)] if resting else [scale(up_B, G), thrust]
    if any(math.dist(force_B, force) <= tolerance for force in possible):
        return None
    size, key = norm(force_B), f"{spec.name}.topic"
    if size < 0.5:
        defect, cause = Defect.GRAVITY_REMOVED, f"gravity already removed; set {key} to the raw IMU"
    elif abs(size - 1.0) < 0.2:
        defect, cause = Defect.FORCE_UNITS, f"it is in g units; set {key} to a source in m/s²"
    elif abs(size - G) > tolerance:
        defect, cause = Defect.FORCE_UNITS, f"not gravity's {G:.2f}; check {key} and its units"
    else:
        degrees = math.degrees(angle_between(force_B, up_B))
        defect = Defect.AXES
        cause = f"{degrees:.0f}° from up, so its axes are wrong; check {spec.advice}"
    return ImuProblem(defect, f"{spec.topic} reads {size:.2f} m/s²: {cause}")


def rate_problem(spec: ImuSpec, rate_B: Vector, attitude_rate_B: Vector) -> ImuProblem | None:
    """Both are mean rates. The attitude may lag, so only a gross excess counts."""
    if norm(rate_B) <= MAX_RATE_BIAS + 3 * norm(attitude_rate_B):
        return None
    text = f"{spec.topic} reads a turn that the attitude does not show; is it in rad/s?"
    return ImuProblem(Defect.RATE_UNITS, text)

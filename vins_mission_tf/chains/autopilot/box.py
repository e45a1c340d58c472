"""The box in M that set-points stay in."""

import math

from ...geometry import Vector
from ...geometry.vector import ZERO, vector
from ...samples import Setpoint
from ...settings import Settings

# Gentle for any multirotor: it is a tilt of 12°.
BRAKING = 2.0  # m/s²
# A velocity outlives its stream by 0.5 s, and the autopilot takes as long again to answer.
REACTION_TIME = 1.0  # s


def speed_limit(room: float) -> float:
    """The speed from which the aircraft stops within `room` metres."""
    coasted = BRAKING * REACTION_TIME
    return math.sqrt(coasted**2 + 2 * BRAKING * max(room, 0.0)) - coasted


class Box:
    def __init__(self, settings: Settings) -> None:
        low, high = settings.setpoint.min_xyz, settings.setpoint.max_xyz
        self._walls = list(zip(low or [-math.inf] * 3, high or [math.inf] * 3, strict=True))
        if any(low > high for low, high in self._walls):
            raise settings.error("setpoint.min_xyz", "lies above setpoint.max_xyz")

    def limit(self, point: Setpoint, p_MB: Vector) -> Setpoint:
        """Velocities are braked by the set-point's position, or without one by the aircraft's."""
        p, v, a = list(point.p or p_MB), list(point.v or ZERO), list(point.a or ZERO)
        for axis, (low, high) in enumerate(self._walls):
            x = p[axis]
            if point.p and not low <= x <= high:
                p[axis], v[axis], a[axis] = min(max(x, low), high), 0.0, 0.0
            slowest, fastest = -speed_limit(x - low), speed_limit(high - x)
            if not slowest <= v[axis] <= fastest:
                v[axis], a[axis] = min(max(v[axis], slowest), fastest), 0.0
            if (x >= high and a[axis] > 0) or (x <= low and a[axis] < 0):
                a[axis] = 0.0
        return point._replace(
            p=point.p and vector(p), v=point.v and vector(v), a=point.a and vector(a)
        )

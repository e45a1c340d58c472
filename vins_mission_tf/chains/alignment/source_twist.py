"""Uses the odometry's own velocity, but only in the axes in which it agrees with the poses."""

import math

from ...geometry import Vector
from ...geometry.vector import lerp, norm, scale, sub
from ...samples import SECOND, Odometry
from .predictor import MIN_INTERVAL

AVERAGING_TIME = 0.5
MAX_INTERVAL = 0.3
TOLERANCE, TOLERANCE_PER_SPEED = 0.1, 0.25


def _v_W(odometry: Odometry, linear: Vector, axes: str) -> Vector:
    return odometry.pose.R.apply(linear) if axes == "body" else linear


class SourceTwist:
    def __init__(self, axes: str | None) -> None:
        self._errors = dict.fromkeys([axes] if axes else ["world", "body"], 0.0)
        self._speed = 0.0
        self._last: Odometry | None = None
        self.axes = axes or "world"
        self.agrees = True

    def velocity(self, odometry: Odometry) -> Vector | None:
        """`v_WS`, or None where the source has none worth passing on."""
        if odometry.linear is None:
            return None
        last = self._last
        dt = (odometry.stamp - last.stamp) / SECOND if last else math.inf
        if not 0.0 < dt < MIN_INTERVAL:
            self._last = odometry
            if last and last.linear and 0.0 < dt <= MAX_INTERVAL:
                self._compare(last, last.linear, odometry, odometry.linear, dt)
        return _v_W(odometry, odometry.linear, self.axes) if self.agrees else None

    def forget_pose(self) -> None:
        self._last = None

    def _compare(self, a: Odometry, v_a: Vector, b: Odometry, v_b: Vector, dt: float) -> None:
        moved = scale(sub(b.pose.p, a.pose.p), 1 / dt)
        gain = dt / (AVERAGING_TIME + dt)
        self._speed += gain * (norm(moved) - self._speed)
        for axes, error in self._errors.items():
            claimed = lerp(_v_W(a, v_a, axes), _v_W(b, v_b, axes), 0.5)
            self._errors[axes] = error + gain * (math.dist(claimed, moved) - error)
        self.axes = min(self._errors, key=self._errors.__getitem__)
        self.agrees = self._errors[self.axes] <= TOLERANCE + TOLERANCE_PER_SPEED * self._speed

"""Carries one pose of the aircraft to other stamps with an IMU's sums."""

from typing import NamedTuple

from ....geometry import Pose, Rotation, Vector
from ....geometry.vector import add, add_scaled, cross, sub
from ....samples import SECOND
from ...inertial import Inertial


class Motion(NamedTuple):
    """The aircraft at one stamp: its pose and velocity in some frame, and its rate in B."""

    X: Pose
    v: Vector
    rate_B: Vector


class Predictor(NamedTuple):
    """The IMU's position is `p + v·dt + a·dt²/2 + scale · R_force · p_F`, from `start` on.

    Its attitude is `R_attitude · R_FI`. `X_IB` is None for an IMU that sits at B with B's axes.
    """

    start: Inertial
    p: Vector
    v: Vector
    a: Vector
    scale: float
    R_force: Rotation
    R_attitude: Rotation
    X_IB: Pose | None

    def sensor(self, state: Inertial) -> tuple[Vector, Vector, Rotation]:
        """The IMU's position, velocity and attitude. It works backwards in time too."""
        start, p, v, a, scale, R_force, R_attitude, _ = self
        dt = (state.stamp - start.stamp) / SECOND
        v_fall = add_scaled(v, a, dt)
        p_fall = add_scaled(p, add(v, v_fall), dt / 2)
        return (
            add_scaled(p_fall, R_force.apply(state.p_F), scale),
            add_scaled(v_fall, R_force.apply(state.v_F), scale),
            R_attitude @ state.R_FI,
        )

    def aircraft(self, state: Inertial) -> Motion:
        p, v, R = self.sensor(state)
        return at_aircraft(Pose(p, R), v, state.rate, self.X_IB)

    def moved(self, X: Pose) -> "Predictor":
        """The same, in the frame in which this one's frame has the pose `X`."""
        start, p, v, a, scale, R_force, R_attitude, X_IB = self
        R = X.R
        return Predictor(
            start, X.apply(p), R.apply(v), R.apply(a), scale, R @ R_force, R @ R_attitude, X_IB
        )

    def through(self, X_B: Pose, predicted: Pose) -> "Predictor":
        """Shifted so that it passes through a pose, in place of the one that it predicted."""
        R_attitude = X_B.R @ predicted.R.inverse() @ self.R_attitude
        return self._replace(p=add(self.p, sub(X_B.p, predicted.p)), R_attitude=R_attitude)


def at_aircraft(X_I: Pose, v_I: Vector, rate_I: Vector, X_IB: Pose | None) -> Motion:
    """An IMU that is off the aircraft's origin swings round it."""
    if X_IB is None:
        return Motion(X_I, v_I, rate_I)
    v_B = add(v_I, X_I.R.apply(cross(rate_I, X_IB.p)))
    return Motion(X_I @ X_IB, v_B, X_IB.R.inverse().apply(rate_I))

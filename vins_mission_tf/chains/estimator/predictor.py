"""Carries one pose of the aircraft to other stamps with an IMU's sums."""

from typing import NamedTuple

from ...geometry import Pose, Rotation, Vector
from ...geometry.vector import add, cross, sub
from ...samples import SECOND
from ..sensing import Inertial

# Skips the generated constructor, which is slow.
_new = tuple.__new__
# The sigma of what a reference does not know.
UNKNOWN = 1e6


class Motion(NamedTuple):
    """The aircraft at one stamp: its pose and velocity in some frame, and its rate in B."""

    X: Pose
    v: Vector
    rate_B: Vector


class Expectation(NamedTuple):
    """The aircraft at some stamp, and the variances of its velocity and of its turn up to then."""

    motion: Motion
    velocity_variance: float
    angle_variance: float


class Reference(NamedTuple):
    """Where something other than the odometry has the aircraft, with sigmas in m, rad and m/s."""

    motion: Motion
    position: float
    angle: float
    velocity: float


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
        # Written out by axis, because this runs for every sample.
        start, (px, py, pz), (vx, vy, vz), (ax, ay, az), k, R_force, R_attitude, _ = self
        dt = (state.stamp - start.stamp) / SECOND
        (x, y, z), (u, v, w), h = R_force.apply(state.p_F), R_force.apply(state.v_F), dt * dt / 2
        return (
            (
                px + vx * dt + ax * h + k * x,
                py + vy * dt + ay * h + k * y,
                pz + vz * dt + az * h + k * z,
            ),
            (vx + ax * dt + k * u, vy + ay * dt + k * v, vz + az * dt + k * w),
            R_attitude @ state.R_FI,
        )

    def aircraft(self, state: Inertial) -> Motion:
        p, v, R = self.sensor(state)
        return at_aircraft(_new(Pose, (p, R)), v, state.rate, self.X_IB)

    def moved(self, X: Pose) -> "Predictor":
        """The same prediction in another frame. `X` is this one's frame, in the other."""
        start, p, v, a, scale, R_force, R_attitude, X_IB = self
        R = X.R
        return Predictor(
            start, X.apply(p), R.apply(v), R.apply(a), scale, R @ R_force, R @ R_attitude, X_IB
        )

    def through(self, X_B: Pose, predicted: Pose) -> "Predictor":
        """Shifted so that it passes through a pose, in place of the one that it predicted."""
        start, p, v, a, scale, R_force, R_attitude, X_IB = self
        p, R_attitude = add(p, sub(X_B.p, predicted.p)), X_B.R @ predicted.R.inverse() @ R_attitude
        return Predictor(start, p, v, a, scale, R_force, R_attitude, X_IB)


def at_aircraft(X_I: Pose, v_I: Vector, rate_I: Vector, X_IB: Pose | None) -> Motion:
    """From the IMU's motion to that of the aircraft's origin."""
    if X_IB is None:
        return _new(Motion, (X_I, v_I, rate_I))
    v_B = add(v_I, X_I.R.apply(cross(rate_I, X_IB.p)))
    return Motion(X_I @ X_IB, v_B, X_IB.R.inverse().apply(rate_I))

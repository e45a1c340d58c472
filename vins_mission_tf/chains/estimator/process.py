"""How the errors of a filter's state grow in one step: the transition, and the noise."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...geometry import Array, Rotation, Vector
from ...geometry.vector import ZERO, norm, scale, sub, vector
from ...samples import SECOND
from ..sensing import ImuFrontEnd, Inertial
from . import kalman, model
from .kalman import ATTITUDE, IDENTITY, POSITION, SIZE, VELOCITY, cross_matrix


class Stride(NamedTuple):
    """One step on an IMU. The rate and the changes are in its own axes, and the rest in O."""

    dt: float
    rate: Vector
    rate_change: Vector
    force_change: Vector
    """Only a change shows that the IMU is early or late."""
    R_OI: Rotation
    force_O: Vector
    """What an error of the attitude turns, at the odometry's scale."""
    tilted_O: Vector
    """What an error of the tilt turns."""
    acceleration: Vector
    """At a scale of 1."""
    scale: float


def free_transition(dt: float) -> Array:
    """Without an IMU, the aircraft keeps its velocity."""
    transition = IDENTITY.copy()
    transition[0, 6] = transition[1, 7] = transition[2, 8] = dt
    return transition


def inertial_transition(stride: Stride) -> Array:
    dt, R = stride.dt, stride.R_OI.matrix()
    # The errors of the rate of turn and of the acceleration that each part of the state causes.
    turning, accelerating = np.zeros((2, 3, SIZE))
    turning[:, kalman.RATE_BIAS] = -R
    turning[:, kalman.GYRO_SCALE] = stride.R_OI.apply(scale(stride.rate, -1.0))
    turning[:, kalman.GYRO_SKEW] = R @ cross_matrix(stride.rate)
    turning[:, kalman.TIME_OFFSET] = stride.R_OI.apply(scale(stride.rate_change, 1 / dt))
    accelerating[:, ATTITUDE] = cross_matrix(scale(stride.force_O, -1.0))
    accelerating[:, kalman.FORCE_BIAS] = R * -stride.scale
    accelerating[:, kalman.TILT] = cross_matrix(stride.tilted_O)[:, :2]
    accelerating[:, kalman.SCALE] = stride.acceleration
    jerk = scale(stride.force_change, stride.scale / dt)
    accelerating[:, kalman.TIME_OFFSET] = stride.R_OI.apply(jerk)

    transition = free_transition(dt)
    transition[ATTITUDE] += turning * dt
    transition[VELOCITY] += accelerating * dt
    transition[POSITION] += accelerating * (dt * dt / 2)
    return transition


def significant(signal: Vector, variance: float) -> Vector:
    """Noise in a Jacobian would pull its state towards zero, so it must stand out from that."""
    return signal if norm(signal) ** 2 > model.GATE**2 * variance else ZERO


class Change:
    """Of a mean reading. It adds up unseen until it stands out, so that slow ones count too."""

    def __init__(self) -> None:
        self._last: Vector | None = None

    def to(self, reading: Vector, variance: float) -> Vector:
        change = significant(sub(reading, self._last), 2 * variance) if self._last else ZERO
        if change is not ZERO or self._last is None:
            self._last = reading
        return change


def velocity_noise(
    imu: ImuFrontEnd, imus: Sequence[ImuFrontEnd], start: Inertial, end: Inertial, climb: float
) -> Vector:
    """The variance that one step adds to each axis. `climb` is its upward acceleration."""
    dt, period = (end.stamp - start.stamp) / SECOND, imu.input.period
    variance = end.velocity_variance - start.velocity_variance + model.FORCE_NOISE**2 * dt
    for other in imus:
        # A jolt that a faster IMU felt may have fallen between our samples.
        if other.trusted and 1.5 * other.input.period < period:
            variance += other.jolt_variance(start.stamp, end.stamp)
    if period <= model.ALIASING_PERIOD:
        return (variance,) * 3
    vibration = max(imu.vibration, imu.block.force_noise if imu.block else 0.0)
    sample_noise = vibration * math.sqrt(SECOND / period)
    x, y, z = (min(share * sample_noise, model.MAX_ALIASING) for share in model.ALIASING)
    # Vertical acceleration that stands out from the vibration may itself be aliased vibration.
    suspect = min(max(abs(climb) - sample_noise, 0.0), sample_noise)
    z = math.hypot(z, min(model.ALIASED_THRUST * suspect, 2 * model.MAX_ALIASING))
    return vector(variance + noise**2 * dt for noise in (x, y, z))


def noise(dt: float, velocity: Vector, angle: Vector, wander: float, turn_rate: float) -> Array:
    """From the variances that the IMU, or the lack of one, and the odometry's position add.

    When the odometry's attitude wanders, its tilt error changes by the same angle.
    """
    attitude_walk = (model.ATTITUDE_WALK**2 + (model.TURN_ERROR * turn_rate) ** 2) * dt
    Q = np.zeros((SIZE, SIZE))
    Q.flat[: (SIZE + 1) * kalman.GYRO_SCALE : SIZE + 1] = (
        [v * dt * dt / 3 + wander for v in velocity]
        + [a + attitude_walk for a in angle]
        + list(velocity)
        + [model.RATE_BIAS_WALK**2 * dt] * 3
        + [model.FORCE_BIAS_WALK**2 * dt] * 3
        + [attitude_walk, attitude_walk, 0.0, model.TIME_OFFSET_WALK**2 * dt]
    )
    for axis, v in enumerate(velocity):
        Q[axis, 6 + axis] = Q[6 + axis, axis] = v * dt / 2
    Q[3, 15] = Q[4, 16] = Q[15, 3] = Q[16, 4] = attitude_walk
    return Q

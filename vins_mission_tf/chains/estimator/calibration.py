"""The slow part of a filter's state: how an IMU and the odometry err against each other."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...geometry import Array, Rotation, Vector
from ...geometry.vector import UP, ZERO, add, add_scaled, cross, scale, vector
from . import kalman, model
from .kalman import FORCE_BIAS, GYRO_SCALE, GYRO_SKEW, RATE_BIAS, SCALE, TILT, TIME_OFFSET


class Calibration(NamedTuple):
    """Biases and skew are in the IMU's axes."""

    tilt: Vector = ZERO
    """How far the odometry's attitude is off level, as a rotation vector in O."""
    rate_bias: Vector = ZERO
    force_bias: Vector = ZERO
    scale: float = 1.0
    """Of the odometry's distances."""
    time_offset: float = 0.0
    """Seconds to add to an odometry's stamp to reach the IMU's."""
    gyro_scale: float = 0.0
    gyro_skew: Vector = ZERO

    def corrected(self, error: Sequence[float]) -> "Calibration":
        return Calibration(
            add(self.tilt, vector([*error[TILT], 0.0])),
            add(self.rate_bias, vector(error[RATE_BIAS])),
            add(self.force_bias, vector(error[FORCE_BIAS])),
            self.scale + error[SCALE],
            self.time_offset + error[TIME_OFFSET],
            self.gyro_scale + error[GYRO_SCALE],
            add(self.gyro_skew, vector(error[GYRO_SKEW])),
        )

    def significant_time_offset(self, variance: float) -> float:
        """In seconds; 0 unless it is two sigmas beyond what the filter's steps can resolve."""
        least = model.TIME_RESOLUTION + model.GATE / 2 * math.sqrt(variance)
        return self.time_offset if abs(self.time_offset) > least else 0.0

    def gyro_error(self, turn: Vector, dt: float) -> Vector:
        """The part of a measured turn that the aircraft did not make."""
        error = add_scaled(cross(self.gyro_skew, turn), turn, self.gyro_scale)
        return add_scaled(error, self.rate_bias, dt)


def first_covariance() -> Array:
    """Of a filter that starts on one pose."""
    sigmas = np.zeros(kalman.SIZE)
    sigmas[kalman.VELOCITY], sigmas[SCALE] = 10 * model.MANOEUVRE_NOISE, model.SCALE_ERROR
    sigmas[RATE_BIAS], sigmas[FORCE_BIAS] = model.RATE_BIAS, model.FORCE_BIAS
    sigmas[TILT], sigmas[TIME_OFFSET] = model.AUTOPILOT_TILT_ERROR, model.TIME_OFFSET
    sigmas[GYRO_SCALE], sigmas[GYRO_SKEW] = model.GYRO_SCALE_ERROR, model.GYRO_SKEW
    return np.diag(sigmas**2)


def tilt_between(R_OB: Rotation, R_AB: Rotation) -> Vector:
    """The rotation vector from O's z axis to where the autopilot has up."""
    x, y, z = R_OB.apply(R_AB.inverse().apply(UP))
    sideways = math.hypot(x, y)
    return scale((-y, x, 0.0), math.atan2(sideways, z) / (sideways or 1))

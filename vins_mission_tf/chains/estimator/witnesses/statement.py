"""What a witness is asked about, and what it answers. A level vector is a complex number."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from ....geometry import Array, Rotation, Vector
from ....samples import SECOND
from ..kalman import IDENTITY, POSITION, VELOCITY, Measurement

STATEMENT_PERIOD = SECOND // 2


def level(v: Vector) -> complex:
    return complex(v[0], v[1])


class Quantity(Enum):
    """What a witness knows of the aircraft, as indices of the filter's state."""

    SIDEWAYS_VELOCITY = (VELOCITY.start, VELOCITY.start + 1)
    HEIGHT = (POSITION.stop - 1,)

    def of(self, p: Vector, v: Vector) -> complex:
        return p[2] if self is Quantity.HEIGHT else level(v)

    def as_vector(self, value: complex) -> Vector:
        return (0.0, 0.0, value.real) if self is Quantity.HEIGHT else (value.real, value.imag, 0.0)

    def measurement(self, residual: complex, sigma: float) -> Measurement:
        count = len(self.value)
        parts = np.array((residual.real, residual.imag))[:count]
        return Measurement(parts, IDENTITY[list(self.value)], np.full(count, sigma**2))

    def added_by_runaway(self, seconds: Array) -> Array:
        """By one of 1 m/s²."""
        return seconds**2 / 2 if self is Quantity.HEIGHT else seconds


class Leg(NamedTuple):
    """The aircraft's mean motion in O since the last statement, going by the track."""

    start: int
    end: int
    v: Vector
    a: Vector
    z: float
    R_OB: Rotation
    flying: bool
    has_stood: bool
    clearance: float
    """How far it is above or below where it last stood, or else its world's origin."""


class Statement(NamedTuple):
    """`value` is the regressors times the model's coefficients, plus a slow offset.

    The first regressor is the witness's quantity, going by the track.
    """

    value: complex
    regressors: tuple[complex, ...]
    noise: float = 0.0
    """The value's, as far as the sensor itself shows it."""

"""By how much the autopilot's position trails the feed.

An autopilot follows the feed's slow motion, and takes the quick part from its own IMU. Where the
odometry's scale is a few percent off, or it drifts, the two therefore differ in each swing, and
that looks like a lag. In slow motion only a true lag is left: error = offset − lag · velocity.
"""

import math

import numpy as np

from ...geometry import Vector

# Of each of two low-pass stages. Both autopilots settle on the feed in about this time.
SETTLING_S = 1.0
# What changes more slowly than this is the offset. Evidence is kept for as long.
MEMORY_S = 30.0
# Filtered errors that lie closer together than this are not independent.
CORRELATION_S = 8.0
# No link is later than this, so a larger error must have another cause.
LONGEST_S = 0.5


class LagFit:
    """Least squares, with error and velocity put through one band-pass filter."""

    def __init__(self, error: Vector, v: Vector) -> None:
        self._offset = np.array([error, v])
        self._once, self._twice = np.zeros((2, 3)), np.zeros((2, 3))
        self._products, self._span_s = np.zeros((2, 2)), 0.0

    def add(self, error: Vector, v: Vector, step_s: float) -> None:
        slow, quick = step_s / (step_s + MEMORY_S), step_s / (step_s + SETTLING_S)
        varying = np.array([error, v]) - self._offset
        self._offset += slow * varying
        self._once += quick * (varying - self._once)
        self._twice += quick * (self._once - self._twice)
        self._products = (1 - slow) * self._products + self._twice @ self._twice.T
        self._span_s = (1 - slow) * self._span_s + step_s

    def result(self) -> tuple[float, float]:
        """The lag and its standard deviation, in seconds. The velocity must have varied."""
        (ee, ev), (_, vv) = self._products.tolist()
        lag = -ev / vv
        unexplained = max(ee / vv - lag**2, 0.0)
        independent = self._twice.shape[1] * max(self._span_s / CORRELATION_S, 1.0)
        return min(max(lag, -LONGEST_S), LONGEST_S), math.sqrt(unexplained / independent)

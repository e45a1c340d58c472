"""Finds the rotation and the time offset between two sensors from how each of them turns."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...geometry import Array, Rotation
from ..quaternions import best_rotation

# Spans overlap and their errors are correlated, so this many count as one independent sample.
CORRELATION = 6
MIN_SIGMA = math.radians(0.3)  # no fit is better than the sensors' own calibration
MAX_SIGMA = math.radians(1.5)  # half of the mount's tolerance
MIN_TURN = math.radians(0.3)  # the noise of a turn at rest
MIN_SIGNAL_TO_NOISE = 2.0
# Two sensors on one body agree better than these fractions of the turning.
MAX_MISFIT, MAX_SCALE_ERROR = 0.3, 0.2
OFFSET_RANGE_S, OFFSET_STEP_S = 0.8, 0.02  # of the search for the time offset
MIN_OFFSET_SIGMA_S, MAX_OFFSET_SIGMA_S = 0.001, 0.006


def _rms(vectors: Array, weights: Array) -> float:
    return math.sqrt(weights @ (vectors**2).sum(axis=1) / weights.sum())


@dataclass(frozen=True)
class Fit:
    """`R` takes one sensor's turns, `a`, to another's, `b`. Sizes are RMS, in radians."""

    R: Rotation
    a: Array
    b: Array
    weights: Array
    noise: float

    @staticmethod
    def of(a: Array, b: Array) -> "Fit":
        """Outliers, such as a compass reset or a restart of VINS, are weighted away."""
        size = np.linalg.norm(b, axis=1)
        errors = np.abs(np.linalg.norm(a, axis=1) - size)
        for _ in range(4):
            usual = np.median(errors[size >= np.median(size)]) + 1e-5
            weights = 1 / (1 + (errors / (4 * usual)) ** 4)
            matrix = best_rotation((b.T * weights) @ a)
            errors = np.linalg.norm(a @ matrix.T - b, axis=1)
        return Fit(Rotation.from_matrix(matrix), a, b, weights, _rms(a @ matrix.T - b, weights))

    @property
    def motion(self) -> float:
        """The size of a turn, by the sensor that turned more."""
        return max(_rms(self.a, self.weights), _rms(self.b, self.weights))

    @property
    def scale(self) -> float:
        return _rms(self.a, self.weights) / max(_rms(self.b, self.weights), 1e-9)

    @property
    def moves(self) -> bool:
        return self.motion > 3 * MIN_TURN

    @property
    def rigid(self) -> bool:
        """Whether any one rotation explains both sensors. True if there is no motion."""
        fits = self.noise < MAX_MISFIT * self.motion + MIN_TURN
        return not self.moves or (fits and abs(self.scale - 1) < MAX_SCALE_ERROR)

    @property
    def sigma(self) -> float | None:
        """The uncertainty of `R` about its worst axis, or None if the motion does not show it."""
        total = self.weights.sum()
        shared = np.linalg.svd((self.b.T * self.weights) @ self.a / total, compute_uv=False)
        # Turning about one axis shows nothing about that axis; only what lies off it counts.
        off_axis = math.sqrt(shared[1] + shared[2])
        if not self.rigid or off_axis < max(MIN_TURN, MIN_SIGNAL_TO_NOISE * self.noise):
            return None
        sigma = self.noise / off_axis / math.sqrt(3 * total / CORRELATION)
        return math.hypot(sigma, MIN_SIGMA) if sigma < MAX_SIGMA else None

    def contradicts(self, R: Rotation, tolerance: float) -> bool:
        """Whether the turns show that the rotation is over `tolerance` radians from this `R`."""
        if not self.rigid:
            return True
        if self.sigma is not None:
            return self.R.angle_to(R) > max(tolerance, 3 * self.sigma)
        misfit = _rms(self.a @ R.matrix().T - self.b, self.weights)
        return self.moves and misfit > 2 * self.noise + 2 * tolerance * self.motion


def rough_offset(a: Array, b_at: Callable[[float], Array], centre: float) -> float:
    """The time offset in seconds, from the sizes of the turns, which wrong axes do not change.

    `b_at` gives the second sensor's turns for an offset. The search is around `centre`.
    """
    size = np.linalg.norm(a, axis=1)
    if np.percentile(size, 90) < 3 * MIN_TURN:
        return centre
    offsets = centre + np.arange(-OFFSET_RANGE_S, OFFSET_RANGE_S, OFFSET_STEP_S)
    errors = [np.abs(np.linalg.norm(b_at(offset), axis=1) - size) for offset in offsets]
    return float(offsets[np.argmin([np.sqrt(error).mean() for error in errors])])


def fine_offset(
    a: Array, b_at: Callable[[float], Array], offset: float
) -> tuple[float, float] | None:
    """The offset and its uncertainty, by Gauss-Newton; None if the motion does not show it."""
    step = OFFSET_STEP_S / 2
    for _ in range(6):
        fit = Fit.of(a, b_at(offset))
        slope = (b_at(offset + step) - b_at(offset - step)) / (2 * step)
        information = fit.weights @ (slope**2).sum(axis=1)
        if not (fit.moves and information):
            return None
        residual = a @ fit.R.matrix().T - fit.b
        offset += float(
            np.clip(fit.weights @ (slope * residual).sum(axis=1) / information, -0.05, 0.05)
        )
    sigma = fit.noise * math.sqrt(CORRELATION / information)
    # Noise alone also gives a slope, so a real shift must make the fit clearly worse.
    shown = all(Fit.of(a, b_at(offset + s)).noise > 1.5 * fit.noise for s in (-0.15, 0.15))
    if fit.rigid and shown and sigma < MAX_OFFSET_SIGMA_S:
        return offset, math.hypot(sigma, MIN_OFFSET_SIGMA_S)
    return None

"""Which way the IMU leans, when a witness accuses the odometry.

The filter's noises are wide enough that an IMU alone never errs. Beside a witness, it is weighed
by how far its coasts have really been off in this flight.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from ...geometry import Array
from ...samples import SECOND
from .filter import Filter
from .kalman import POSITION, VELOCITY, Kalman
from .model import GATE, MAX_COAST_AGE
from .witnesses.statement import STATEMENT_PERIOD, Quantity
from .witnesses.witness import FIRST_WEIGHT, MEMORY

# The coast that is scored is about this old. Its sigmas are never narrowed below this share.
SCORED_AGE, LEAST_SHARE = 4 * SECOND, 0.5


class Voice(NamedTuple):
    """The odometry's error since each coast began, and the limit that a healthy one keeps."""

    fault: Array
    limit: Array


class Leaning:
    def __init__(self, quantity: Quantity) -> None:
        self._quantity, self._score, self._count = quantity, 1.0, FIRST_WEIGHT
        self._shares: deque[tuple[int, float]] = deque(maxlen=2 * MAX_COAST_AGE // STATEMENT_PERIOD)

    def learn(self, filter: Filter) -> None:
        """Call in flight, with each statement."""
        kalman, indices = filter.kalman, list(self._quantity.value)
        row = kalman.coast_from(filter.stamp - SCORED_AGE)
        score = float((kalman.offsets[row, indices] ** 2 / kalman.variances[row, indices]).max())
        self._count = min(self._count + 1, MEMORY)
        self._score += (score - self._score) / self._count
        self._shares.append((filter.stamp, min(max(self._score**0.5, LEAST_SHARE), 1.0)))

    def voices(self, filter: Filter) -> tuple[Voice, Voice]:
        """On any fault, and on a runaway that began with each coast. The shares are from then."""
        kalman, starts = filter.kalman, np.array(filter.kalman.starts)
        stamps, shares = np.array(self._shares or [(0, 1.0)]).T
        gate = GATE * np.interp(starts, stamps, shares, left=1.0)
        indices = list(self._quantity.value)
        plain = _difference(kalman, indices), np.sqrt(kalman.variances[:, indices].mean(axis=1))
        seconds = np.maximum(filter.stamp - starts, 1) / SECOND
        acceleration, sigma = runaway_seen(kalman, [index % 3 for index in indices], seconds)
        added = self._quantity.added_by_runaway(seconds)
        return Voice(plain[0], gate * plain[1]), Voice(added * acceleration, gate * added * sigma)


def runaway_seen(kalman: Kalman, axes: list[int], seconds: Array) -> tuple[Array, Array]:
    """The acceleration that best explains each coast's position and velocity, and its sigma.

    A coast is sharpest while it is young, and its position remembers what it saw then.
    """
    p, v = axes, [VELOCITY.start + axis for axis in axes]
    pp, pv, vv = (kalman.P[:, a, b].mean(axis=1) for a, b in ((p, p), (p, v), (v, v)))
    # Generalised least squares, with both weights multiplied by the determinant.
    on_p, on_v = vv * seconds**2 / 2 - pv * seconds, pp * seconds - pv * seconds**2 / 2
    tiny = np.finfo(float).eps ** 2
    information = np.maximum(on_p * seconds**2 / 2 + on_v * seconds, tiny)
    estimate = (on_p * _difference(kalman, p) + on_v * _difference(kalman, v)) / information
    return estimate, np.sqrt(np.maximum(pp * vv - pv**2, tiny) / information)


def _difference(kalman: Kalman, indices: list[int]) -> Array:
    """The filter's value less each coast's, but for the odometry's own corrections."""
    offsets = kalman.offsets.copy()
    offsets[:, POSITION] += kalman.steps[:, POSITION]
    return np.asarray(-offsets[:, indices] @ np.array((1, 1j))[: len(indices)])

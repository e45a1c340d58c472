"""What an odometry that has failed must disprove. A limit that merely widens never clears it."""

import math
from typing import NamedTuple

import numpy as np

from ...events import EventKind
from ...geometry import Array, Vector
from ...geometry.vector import norm, scale
from ...samples import SECOND
from .bank import Alarm
from .fit import Misfit
from .model import GATE, KNOWN_VELOCITY

# The field of `Misfit` that shows a fault. For all other kinds it is the velocity.
_SHOWN_BY = {EventKind.ROTATION: "attitude", EventKind.FROZEN: "position"}


class Accusation(NamedTuple):
    """The largest that the fault has been along its direction, in m/s, rad or m."""

    kind: EventKind
    direction: Vector
    size: float
    by_witness: bool = False
    """The coast then rests on that witness's word, and so cannot disprove it."""
    sigma: float = 0.0
    """The coast's, when it showed that size."""

    @staticmethod
    def of(alarm: Alarm, stamp: int) -> "Accusation":
        size, age_s = norm(alarm.miss), max(stamp - alarm.start, SECOND) / SECOND
        direction = scale(alarm.miss, 1 / (size or 1))
        size /= 1 if alarm.kind in _SHOWN_BY else age_s
        return Accusation(alarm.kind, direction, size, bool(alarm.witness))

    def seen_again(self, misfit: Misfit, sigmas: Misfit) -> "Accusation":
        """What a vague coast shows may be its own drift, so a sigma is taken off each."""
        size, sigma = float(self._part(misfit) @ self.direction), self._sigma(sigmas)
        larger = size - sigma > self.size - self.sigma
        # A much sharper one that still shows the fault knows its size better.
        sharper = 2 * sigma < self.sigma and abs(size) > max(GATE * sigma, KNOWN_VELOCITY)
        return self._replace(size=abs(size), sigma=sigma) if larger or sharper else self

    def disproved(self, misfit: Misfit, sigmas: Misfit) -> bool:
        """Whether most of it has gone, going by a coast that is still sharp enough to show it."""
        left, sigma = abs(float(self._part(misfit) @ self.direction)), self._sigma(sigmas)
        # Only what the coast has strayed since then could hide it.
        strayed = math.sqrt(max(abs(sigma**2 - self.sigma**2), (sigma / 2) ** 2))
        return self.size - left > max(2 * left, (GATE - 1) * strayed)

    def _sigma(self, sigmas: Misfit) -> float:
        return math.hypot(*(self._part(sigmas) * self.direction))

    def _part(self, misfit: Misfit) -> Array:
        return np.asarray(getattr(misfit, _SHOWN_BY.get(self.kind, "velocity")))

"""Learns the noise of a single pose from the filter's innovations."""

import math

from ...geometry import Vector
from ...geometry.vector import ZERO, norm
from .model import MAX_JITTER, MIN_JITTER, SETTLING


class Jitter:
    def __init__(self, stamp: int) -> None:
        self.sigma = MAX_JITTER / 2
        """In metres."""
        self._settled_at, self._last = stamp + SETTLING, ZERO

    def learn(self, stamp: int, innovation: Vector) -> None:
        """A fault must not be learnt as noise, so this follows the smallest third of the values.

        A wrong velocity gives the same innovation each time, so only their change counts.
        """
        distance = min(norm(innovation), math.dist(innovation, self._last))
        self._last = innovation
        sigma = self.sigma * (1.1 if distance > 2 * self.sigma else 1 / 1.2)
        while_settling = MAX_JITTER / 2 * (self._settled_at - stamp) / SETTLING
        self.sigma = min(max(sigma, MIN_JITTER, while_settling), MAX_JITTER)

    def note_rest(self, stamp: int) -> None:
        """An estimator that starts at rest needs no time to settle."""
        if self._settled_at > stamp:
            self._settled_at, self.sigma = stamp, 2 * MIN_JITTER

"""Learns the noise of a single pose from the filter's innovations."""

import math

from ...geometry import Vector
from ...geometry.vector import ZERO, norm
from ...samples import NEVER
from .model import SETTLING


class Jitter:
    """Of the position or of the attitude. It stays between two limits."""

    def __init__(self, least: float, most: float, settling: float, stamp: int) -> None:
        self._least, self._most, self._settling = least, most, settling
        self.sigma = max(least, settling)
        self._settled_at, self._last = stamp + SETTLING, ZERO

    def learn(self, stamp: int, innovation: Vector) -> None:
        """A fault must not be learnt as noise, so this follows the smallest third of the values.

        A wrong velocity gives the same innovation each time, so only their change counts.
        """
        distance = min(norm(innovation), math.dist(innovation, self._last))
        self._last = innovation
        sigma = self.sigma * (1.1 if distance > 2 * self.sigma else 1 / 1.2)
        while_settling = self._settling * (self._settled_at - stamp) / SETTLING
        self.sigma = min(max(sigma, self._least, while_settling), self._most)

    def settle(self, sigma: float) -> None:
        """An estimator that starts at rest, or that we have met before, needs no time for it."""
        if self._settled_at != NEVER:
            self._settled_at, self.sigma = NEVER, sigma

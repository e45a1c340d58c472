"""Learns the noise of a single pose from the filter's innovations."""

import math
from typing import NamedTuple

from ...geometry import Vector
from ...geometry.vector import ZERO, norm
from ...samples import NEVER
from . import model


class Learning(NamedTuple):
    """The sigma is multiplied by `up` for an innovation over `beyond` sigmas, else by `down`."""

    least: float
    most: float
    settling: float
    beyond: float
    up: float
    down: float


# A fault must not be learnt as noise, so the position's follows the smallest third of the values.
OF_POSITION = Learning(model.MIN_JITTER, model.MAX_JITTER, model.MAX_JITTER / 2, 2.0, 1.1, 1 / 1.2)
# A marker that flickers shakes one axis, now and then, so the attitude's follows the top fifth.
OF_ATTITUDE = Learning(model.MIN_TREMOR, model.MAX_TREMOR, 0.0, 1.5, 1.3, 1 / 1.07)


class Jitter:
    def __init__(self, learning: Learning, stamp: int) -> None:
        self._learning, self.sigma = learning, max(learning.least, learning.settling)
        self._settled_at, self._last = stamp + model.SETTLING, ZERO

    def learn(self, stamp: int, innovation: Vector) -> None:
        """A wrong velocity gives the same innovation each time, so only their change counts."""
        least, most, settling, beyond, up, down = self._learning
        distance = min(norm(innovation), math.dist(innovation, self._last))
        self._last = innovation
        sigma = self.sigma * (up if distance > beyond * self.sigma else down)
        while_settling = settling * (self._settled_at - stamp) / model.SETTLING
        self.sigma = min(max(sigma, least, while_settling), most)

    def settle(self, sigma: float) -> None:
        """An estimator that starts at rest, or that we have met before, needs no time for it."""
        if self._settled_at != NEVER:
            self._settled_at, self.sigma = NEVER, sigma

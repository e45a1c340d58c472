"""Tells a spike, a second publisher and a real step apart, by waiting for one more pose."""

import math
from enum import Enum, auto

from ...geometry import Vector
from ...geometry.vector import ZERO, norm
from ...samples import SECOND


class Step(Enum):
    NONE = auto()
    HELD = auto()
    """This pose is far from the expected one, and is not used."""
    SPIKE_ENDED = auto()
    """This pose is where the held one should have been."""
    CONFIRMED = auto()
    """This pose is off too, so the odometry really has stepped."""
    OTHER_SOURCE = auto()
    """This pose is off by as much as the last spike, so a second publisher sends both."""


class StepGate:
    def __init__(self) -> None:
        self.size = ZERO
        """Of the held pose, or of the step that it turned out to be."""
        self._holding = False
        self._spike, self._spike_stamp = ZERO, 0

    def sort(self, stamp: int, residual: Vector, limit: float, turned: bool) -> Step:
        """`residual` is from the expected position. `turned` tells that the attitude jumped."""
        holding, self._holding = self._holding, False
        if norm(residual) <= limit and not turned:
            if holding:
                self._spike, self._spike_stamp = self.size, stamp
            return Step.SPIKE_ENDED if holding else Step.NONE
        if stamp - self._spike_stamp < SECOND and math.dist(residual, self._spike) <= limit / 2:
            self._spike_stamp = stamp
            return Step.OTHER_SOURCE
        if not holding:
            self._holding, self.size = True, residual
            return Step.HELD
        if math.dist(residual, self.size) > limit:
            # The residual grows, so it is the velocity that differs.
            self.size = ZERO
        return Step.CONFIRMED

"""What a step is, and how it is told from a spike or a second publisher: by one more pose."""

import math
from enum import Enum, auto
from typing import NamedTuple

from ...geometry import Pose, Vector
from ...geometry.vector import ZERO, norm, sub
from ...samples import NEVER, SECOND
from .bank import Observation
from .filter import Filter
from .model import GATE, MAX_ANGLE_STEP
from .predictor import Motion

# What blurs a stale pose while the velocity is unknown. More would keep it unknown.
UNKNOWN_SPEED = 1.0  # m/s


class Step(NamedTuple):
    """How a pose's motion since the last one differs from a filter's, and what noise explains."""

    expected: Motion
    shift: Vector
    turn: Vector
    noise: float
    """Of the two poses, in metres."""
    coast_error: float
    """The sigma of the filter's motion between them."""
    angle_limit: float

    @staticmethod
    def measure(filter: Filter, last: Observation, new: Observation) -> "Step":
        before = filter.expect(last.stamp).motion
        expected, velocity_variance, angle_variance = filter.expect(new.stamp)
        shift = sub(sub(new.X_OB.p, last.X_OB.p), sub(expected.X.p, before.X.p))
        turn = (new.X_OB.R @ expected.X.R.inverse()).as_vector()
        noise = math.hypot(filter.jitter.sigma, filter.jitter.sigma, last.blur[0], new.blur[0])
        coast_error = math.sqrt(velocity_variance) * (new.stamp - last.stamp) / SECOND
        angle = math.sqrt(angle_variance + 2 * filter.tremor.sigma**2 + new.blur[1] ** 2)
        return Step(expected, shift, turn, noise, coast_error, MAX_ANGLE_STEP + GATE * angle)

    @property
    def turned(self) -> bool:
        return norm(self.turn) > self.angle_limit

    def exceeds(self, least: float) -> bool:
        """Whether it is a step: a turn, or `least` metres or more, and beyond the noise."""
        return self.turned or self.exceeds_in_position(least)

    def exceeds_in_position(self, least: float) -> bool:
        return norm(self.shift) > max(least, GATE * self.noise)

    def describe(self) -> str:
        return f"{norm(self.shift):.2f} m and {math.degrees(norm(self.turn)):.0f}°"


def blur(filter: Filter, stamp: int, staleness: int) -> tuple[float, float]:
    """The sigmas, in m and rad, of a pose that may be this much older than its stamp."""
    then: Pose = filter.expect(stamp - staleness).motion.X
    (now, v, rate), variance, _ = filter.expect(stamp)
    seconds, speed = staleness / SECOND, math.hypot(*v, min(math.sqrt(variance), UNKNOWN_SPEED))
    distance = max(math.dist(now.p, then.p), speed * seconds)
    # The age lies anywhere up to that, so the whole of it is about two sigmas.
    return distance / 2, max(now.R.angle_to(then.R), norm(rate) * seconds) / 2


class Sorted(Enum):
    CONTINUES = auto()
    AWAITED = auto()
    """This pose is far from the expected one, and is not used."""
    SPIKE_ENDED = auto()
    """This pose is where the awaited one should have been."""
    CONFIRMED = auto()
    """This pose is off too, so the odometry really has stepped."""
    OTHER_SOURCE = auto()
    """This pose is off by as much as the last spike, so a second publisher sends both."""


class StepGate:
    def __init__(self, least: float) -> None:
        """Steps under `least` metres are left to the filters."""
        self.least = least
        self.shift = self.turn = ZERO
        """Of the awaited pose, or of the step that it turned out to be."""
        self._awaiting = False
        self._spike, self._spike_stamp = ZERO, NEVER

    def sort(self, stamp: int, step: Step) -> Sorted:
        awaiting, self._awaiting = self._awaiting, False
        if not step.exceeds(self.least):
            if awaiting:
                self._spike, self._spike_stamp = self.shift, stamp
            return Sorted.SPIKE_ENDED if awaiting else Sorted.CONTINUES
        repeats = stamp - self._spike_stamp < SECOND and norm(self._spike) > self.least
        if repeats and math.dist(step.shift, self._spike) <= self.least / 2:
            self._spike_stamp = stamp
            return Sorted.OTHER_SOURCE
        if not awaiting:
            self._awaiting, self.shift, self.turn = True, step.shift, step.turn
            return Sorted.AWAITED
        if math.dist(step.shift, self.shift) > max(self.least, GATE * step.noise):
            # The shift grows, so it is the velocity that differs.
            self.shift = ZERO
        if math.dist(step.turn, self.turn) > MAX_ANGLE_STEP:
            # Likewise the rate of turn; or the attitude shakes.
            self.turn = ZERO
        return Sorted.CONFIRMED

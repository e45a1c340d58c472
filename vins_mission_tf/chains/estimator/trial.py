"""The one trial: before the first latch, on the way back, and after a crash."""

import math
from typing import NamedTuple

import numpy as np

from ...events import EventKind
from ...geometry.conventions import G
from ...geometry.vector import ZERO, add, norm, sub
from . import model
from .bank import Alarm, FilterBank, Observation, difference
from .filter import Filter
from .hold import BREAKS, Comeback, Doubt, Hold
from .kalman import ATTITUDE, IDENTITY, POSITION, VELOCITY, Measurement
from .world import World

CHECKING = Doubt(EventKind.WAITING, "checking the odometry against the IMU")
# A trial goes on for up to this share longer while the position is over half-way to the gate.
# With the time to find an explanation, the way back then still takes under 2 s.
OVERTIME, HALF_WAY = 0.5, 0.5**2


class Trial(NamedTuple):
    """The poses are followed, but not published. `worlds` and `hold` are there to go back to."""

    start: int
    length: int
    doubt: Doubt
    worlds: list[World]
    hold: Hold | None
    """None for the first trial."""

    @staticmethod
    def first(stamp: int, worlds: list[World]) -> "Trial":
        return Trial(stamp, model.FIRST_TRIAL, CHECKING, worlds, None)

    def stands(self, doubt: Doubt) -> bool:
        """Whether what the filters have learnt so far is kept, if this cuts it short."""
        return doubt.kind in BREAKS and not (self.hold and self.hold.has_failed)

    def is_over(self, stamp: int, bank: FilterBank, resting: bool) -> bool:
        """A second of rest is proof enough for a first latch."""
        if self.hold is None and resting:
            return True
        near_alarm = bank.position_ratio(self.start) > HALF_WAY
        if self.hold is None and near_alarm:
            return False
        return stamp - self.start >= self.length * (1 + OVERTIME * near_alarm)

    def objection(self, bank: FilterBank, resting: bool) -> Alarm | None:
        """A fresh filter takes a runaway that has already begun for tilt and bias."""
        force = min((_unexplained_force(f) for f in bank.filters if f.predictor), default=0.0)
        if self.hold or resting or force <= model.MAX_UNEXPLAINED_FORCE:
            return None
        detail = f"it accelerates {force:.1f} m/s² more than the IMU"
        return Alarm(EventKind.RUNAWAY, detail, self.start, ZERO)


def _unexplained_force(filter: Filter) -> float:
    """In m/s²: what it has learnt as tilt and bias since it began."""
    x, y, _ = sub(filter.calibration.tilt, filter.first_tilt)
    R_OB, R_BI = filter.expect(filter.stamp).motion.X.R, filter.X_BI.R
    return norm(add((G * y, -G * x, 0.0), (R_OB @ R_BI).apply(filter.calibration.force_bias)))


def take_back(bank: FilterBank, before: World, comeback: Comeback) -> Observation:
    """Puts each filter on the odometry. Its state until now is kept as a coast, to go back to.

    The position is no measurement, since the world may have been joined to the coast.
    """
    fit, world = comeback.fit, comeback.worlds[0]
    pose = Observation(fit.last.stamp, world.place(fit.last.X_WS), fit.last.blur)
    for filter in bank.filters:
        filter.start_coast(pose.stamp)
        for part in (POSITION, VELOCITY) if comeback.bump else ():
            filter.forget(part, model.BUMP_SPEED, coasts_too=True)
        if world.is_levelled_anew(before):
            filter.kalman.pass_attitude_error_to_tilt()
        # The misfit is a mean over the baseline, in which the coast's velocity has wandered.
        then, now = (filter.expect(one.stamp).velocity_variance for one in (fit.first, fit.last))
        _, attitude, velocity = fit.misfit(world, filter)
        # After a hole the coast may be far off level, and so have taken gravity for acceleration.
        false_force = model.FORCE_BIAS + G * math.hypot(*attitude[:2])
        wander = abs(now - then) + (false_force * fit.seconds) ** 2
        variances = [filter.tremor.sigma**2 + pose.blur[1] ** 2, fit.velocity_noise**2 + wander]
        residual, H = np.concatenate((attitude, velocity)), IDENTITY[ATTITUDE.start : VELOCITY.stop]
        filter.take(Measurement(residual, H, np.repeat(variances, 3)), coasts_too=False)
        filter.move(difference(pose.X_OB, filter.expect(pose.stamp).motion.X))
        filter.forget(POSITION, filter.jitter.sigma + pose.blur[0], coasts_too=False)
    return pose

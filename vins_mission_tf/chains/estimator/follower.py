"""Follows an odometry for as long as each pose continues the last, and passes the test."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from ...events import EventKind
from ...geometry import Pose
from ...geometry.vector import ZERO, norm, scale, sub
from ...samples import NEVER, SECOND, nanoseconds
from ...settings.odometry import OdometrySpec
from ..sensing import ImuFrontEnd
from .bank import Alarm, FilterBank, Observation
from .model import FILTER_PERIOD, GATE, KNOWN_VELOCITY, MAX_TILT_ERROR
from .predictor import Motion, Predictor
from .steps import Sorted, Step, StepGate

Report = Callable[[EventKind, str, int], None]


class Follower:
    def __init__(
        self, bank: FilterBank, spec: OdometrySpec, first: Observation, report: Report
    ) -> None:
        self._bank, self._spec, self._report = bank, spec, report
        self.second_source = NEVER
        """When a pose of a second publisher was last dropped."""
        self.resume(first, knows_velocity=False)

    def resume(self, last: Observation, knows_velocity: bool = True) -> None:
        self.last, self._queued, self._knows_velocity = last, last.stamp, knows_velocity
        """The last pose that was followed."""
        filter = self._bank.most_certain()
        self.motion = filter.expect(last.stamp).motion._replace(X=last.X_OB)
        self.velocity_variance = filter.velocity_variance
        # Smaller steps are left to the filters.
        self._gate = StepGate(self._spec.max_step / 4)

    def follow(
        self, new: Observation, elsewhere: Iterable[Pose], may_outvote: bool, now: int
    ) -> Alarm | None:
        """If the pose is followed, it becomes `last`. The filters test ten a second.

        `elsewhere` is the same pose in the odometry's earlier worlds.
        """
        bank, gate = self._bank, self._gate
        step = Step.measure(bank.most_certain(), self.last, new)
        if len(bank.filters) > 1 and step.exceeds(gate.least):
            # The most certain IMU may just have clipped, so the others are asked too.
            seeing = (filter for filter in bank.filters if filter.predictor)
            steps = [step, *(Step.measure(filter, self.last, new) for filter in seeing)]
            step = min(steps, key=lambda one: (one.turned, norm(one.shift)))
        sorted_as = gate.sort(new.stamp, step) if self._knows_velocity else Sorted.CONTINUES
        if sorted_as is Sorted.OTHER_SOURCE:
            self.second_source = new.stamp
        elif sorted_as is Sorted.SPIKE_ENDED and norm(gate.shift) > self._spec.max_step:
            self._report(EventKind.SPIKE, f"dropped a pose {norm(gate.shift):.2f} m off", now)
        if sorted_as in (Sorted.AWAITED, Sorted.OTHER_SOURCE):
            return None
        expected = step.expected
        if sorted_as is Sorted.CONFIRMED:
            target, size = sub(new.X_OB.p, step.shift), norm(step.shift)
            if self._is_jump(step) or any(math.dist(X.p, target) < size / 2 for X in elsewhere):
                return Alarm(EventKind.JUMP, f"it jumped {step.describe()}", new.stamp, ZERO)
            new = new._replace(step=np.array(gate.shift + (gate.turn if step.turned else ZERO)))
        if new.step is not None or new.stamp - self._queued > 0.9 * FILTER_PERIOD:
            self._queued, self._knows_velocity = new.stamp, True
            bank.add(new)
            if alarm := bank.follow(now, may_outvote) or bank.look_ahead(may_outvote):
                return alarm
            expected = bank.most_certain().expect(new.stamp).motion
        return self._take(new, expected)

    @property
    def slides(self) -> bool:
        """Whether the last step that was confirmed grew from one pose to the next."""
        return self._gate.shift == ZERO

    def is_continued_by(self, new: Observation) -> bool:
        step = Step.measure(self._bank.most_certain(), self.last, new)
        return not step.exceeds(self._gate.least) and norm(step.shift) < self._spec.max_step

    def velocity_limit(self) -> float:
        """How far another measure of the velocity may be from `motion`'s."""
        return math.hypot(KNOWN_VELOCITY, GATE * math.sqrt(self.velocity_variance))

    def predictor(self, imu: ImuFrontEnd) -> Predictor | None:
        """That IMU's, made to pass through the last pose."""
        if not ((filter := self._bank.filter_of(imu)) and (predictor := filter.predictor)):
            return None
        offset = filter.calibration.significant_time_offset(filter.time_variance)
        state = imu.track.at(self.last.stamp + nanoseconds(offset))
        if state is None or state.run != predictor.start.run:
            return None
        return predictor.through(self.motion.X, predictor.aircraft(state).X)

    def _is_jump(self, step: Step) -> bool:
        """A healthy estimator corrects its position or its attitude, by a little."""
        if step.turned and step.exceeds_in_position(self._gate.least):
            return True
        far = norm(step.shift) > math.hypot(self._spec.max_step, step.coast_error, step.noise)
        return far or (step.turned and norm(step.turn) > MAX_TILT_ERROR)

    def _take(self, new: Observation, expected: Motion) -> Alarm | None:
        filter, (_, v, rate_B) = self._bank.most_certain(), expected
        if norm(v) > self._spec.max_speed:
            detail = f"{norm(v):.0f} m/s is above guard.max_speed"
            return Alarm(EventKind.RUNAWAY, detail, new.stamp, ZERO)
        tilt = filter.calibration.tilt
        if self._spec.level and norm(tilt) > MAX_TILT_ERROR + filter.tremor.sigma:
            detail = f"its attitude is {math.degrees(norm(tilt)):.0f}° off level"
            return Alarm(EventKind.ROTATION, detail, new.stamp, tilt)
        if not filter.predictor:
            turn = self.last.X_OB.R.inverse() @ new.X_OB.R
            rate_B = scale(turn.as_vector(), SECOND / (new.stamp - self.last.stamp))
        self.last, self.motion = new, Motion(new.X_OB, v, rate_B)
        self.velocity_variance = filter.velocity_variance
        return None

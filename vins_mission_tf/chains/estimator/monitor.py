"""Follows the odometry in a frame of its own, O, which jumps and restarts do not move."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ...clocks import MAX_PAUSE
from ...geometry import Pose, Vector
from ...geometry.vector import ZERO, norm, scale, sub
from ...ports import StampedInput
from ...samples import SECOND, EventKind, Odometry, StampedPose, nanoseconds
from ...settings import Rig
from ...settings.guard import Guard
from ..sensing import ImuFrontEnd
from ..sensing.front_end import MAX_TURN_AT_REST
from ..sensing.sensors import Sensors
from .bank import FilterBank
from .faults import Doubt, Fault
from .filter import Filter
from .model import (
    FILTER_PERIOD,
    GATE,
    KNOWN_VELOCITY,
    MAX_ANGLE_STEP,
    MAX_DRIFT,
    MAX_TILT_ERROR,
    PROBATION,
    max_gap,
)
from .parking import Parking
from .predictor import Motion, Predictor
from .probation import Probation
from .recovery import Recovery, Source
from .steps import Step, StepGate

AFTER_A_GAP = Doubt(Fault.GAP, "it is being checked after a gap")
FAILURES = (Fault.RUNAWAY, Fault.ROTATION)


class _Change(NamedTuple):
    """How the step from the last pose to this one differs from the step that a filter expects."""

    expected: Motion
    residual: Vector
    sigma: float
    angle: float
    turned: bool


class Monitor:
    """`doubt` says why poses are held back for now, and `lost` why they are for good."""

    def __init__(
        self,
        sensors: Sensors,
        rig: Rig,
        limits: Guard,
        X_OW: Pose,
        first: StampedPose,
        report: Callable[[EventKind, str, int], None],
    ) -> None:
        self._sensors, self._level, self._limits = sensors, rig.gravity_aligned, limits
        self._report = report
        self.X_OW = X_OW
        self.stamp, self.motion = first.stamp, Motion(X_OW @ first.pose, ZERO, ZERO)
        """The last pose that was followed."""
        self.started = self.followed_since = first.stamp
        self._heard = self._queued = first.stamp
        """The stamps of the last new pose, and of the last that was given to the filters."""
        self.bank = FilterBank(sensors, self._level, limits.max_step, self.stamp, self.motion.X)
        self.doubt: Doubt | None = None
        self.lost = ""
        self.seen_wrong = False
        """Whether the odometry has failed, and has neither recovered nor restarted since."""
        self.rewound = False
        """Whether it is lost because time went back, as when a bag loops."""
        self.velocity_variance = 0.0
        self.position_variance = self.heading_variance = 0.0
        """What bridged jumps and restarts have added to the frame."""
        self.second_source = 0
        """When a pose of a second publisher was last dropped."""
        self._recovery: Recovery | None = None
        self._probation: Probation | None = None
        self._steps, self._parking = StepGate(), Parking(sensors)
        self._previous = Source(first.stamp, Pose(), first.pose)
        self._resting = False
        self._failures: list[int] = []
        """The stamps of the odometry's recent failures."""

    def update(self, pose: Source, port: StampedInput[Odometry], now: int) -> bool:
        """Whether the pose may be published. `motion` then holds it."""
        previous, self._previous = self._previous, pose
        silence, gap = pose.stamp - self._heard, max_gap(port.period)
        if silence < 0:
            self.lost = "the odometry's stamps went back to the computer's clock"
        if silence <= 0:
            return False
        if pose.X_WS == previous.X_WS and self._moves(pose.stamp, now):
            if silence > gap:
                self._on_frozen(pose.stamp, now)
            return False
        self._heard = pose.stamp
        if silence > gap:
            self._hold(AFTER_A_GAP).after_gap(self._unheard_s(pose.stamp - silence, pose.stamp))
        elif pose.stamp - self.stamp > gap:
            self._hold(AFTER_A_GAP)
        # After a pause, the filters may have coasted past poses that were waiting in a queue.
        if any(pose.stamp < filter.stamp for filter in self.bank.filters):
            return False
        X_OW = self.X_OW
        followed = self._recover(pose, now) if self._recovery else self._follow(pose, previous, now)
        if self.X_OW is not X_OW or (self.doubt and self.doubt.fault is Fault.JUMP):
            self._check_for_time_leap(port)
        probation = self._probation if followed and not self.lost else None
        if probation and probation.is_over(self.stamp, self.bank.near_alarm()):
            self._end_probation(probation, now)
        return followed and not (self.doubt or self.lost)

    def tick(self, now: int) -> None:
        """Keeps the filters up with the IMUs while no poses come."""
        self._test(now)
        ports = [port for port in self._sensors.prompt_inputs if port.heard_within(SECOND, now)]
        # Poses that are on their way may still be needed by the filters.
        margin = nanoseconds(2 * self._limits.max_age)
        behind = max((port.stamp for port in ports), default=0) - margin
        if behind > self._heard:
            self._hold(AFTER_A_GAP)
            if not self._coast(behind, now) and behind - self._heard > MAX_PAUSE:
                self._lose("it was away for too long")

    def note_rest(self, resting: bool, now: int) -> None:
        """Call a few times a second, with whether the odometry has been still for a second."""
        self._resting = resting
        for filter in self.bank.filters if resting else ():
            filter.note_rest()
        if not self.doubt:
            self._parking.note(StampedPose(self.stamp, self.motion.X), resting, now)

    def begin_frame(self, position_variance: float = 0.0, heading_variance: float = 0.0) -> None:
        """Takes what bridges have added to that frame so far: nothing, if it is made now."""
        self.position_variance, self.heading_variance = position_variance, heading_variance

    def velocity_limit(self) -> float:
        """How far another measure of the velocity may be from `motion`'s."""
        return math.hypot(KNOWN_VELOCITY, GATE * math.sqrt(self.velocity_variance))

    def predictor(self, imu: ImuFrontEnd) -> Predictor | None:
        """That IMU's, made to pass through the last pose."""
        filter = self.bank.filter_of(imu)
        predictor, state = filter and filter.predictor, imu.track.at(self.stamp)
        if not (filter and predictor and state and state.run == predictor.start.run):
            return None
        return predictor.through(self.motion.X, filter.expect(self.stamp).motion.X)

    def _on_frozen(self, stamp: int, now: int) -> None:
        self._hold(Doubt(Fault.FROZEN, "it repeats one pose while the aircraft moves"))
        parked = self._coast(stamp, now)
        if not parked and self.bank.position_unknown():
            self.seen_wrong = True
            self._lose("the IMUs have lost track of the position")

    def _follow(self, pose: Source, previous: Source, now: int) -> bool:
        """Each pose must continue the last one. The filters then test ten a second."""
        X_OB, filter = self.X_OW @ pose.X_WB, self.bank.most_certain()
        # Smaller steps are left to the filters. The difference of two poses has √2 of the jitter.
        limit = max(self._limits.max_step / 4, GATE * math.sqrt(2) * filter.jitter.sigma)
        change = self._change(filter, pose.stamp, X_OB)
        if change.turned or norm(change.residual) > limit:
            # The most certain IMU may just have clipped, so the others are asked too.
            changes = (self._change(filter, pose.stamp, X_OB) for filter in self.bank.filters)
            change = min(changes, key=lambda one: (one.turned, norm(one.residual)))
        expected, residual, sigma, angle, turned = change
        first = self.stamp == self.started
        step = Step.NONE if first else self._steps.sort(pose.stamp, residual, limit, turned)
        if step is Step.OTHER_SOURCE:
            self.second_source = pose.stamp
        elif step is Step.SPIKE_ENDED and norm(self._steps.size) > self._limits.max_step:
            self._report(EventKind.SPIKE, f"dropped a pose {norm(self._steps.size):.2f} m off", now)
        if step in (Step.HELD, Step.OTHER_SOURCE):
            return False

        if (place := self._parking.certain(now)) and math.dist(X_OB.p, place.p) > MAX_DRIFT:
            self._hold(Doubt(Fault.DRIFT, "it drifts while the aircraft is parked"))
            return False
        if step is not Step.CONFIRMED:
            return self._take(pose.stamp, X_OB, ZERO, expected, now)
        jump = math.hypot(self._limits.max_step, sigma)
        if not turned and norm(residual) <= jump:
            return self._take(pose.stamp, X_OB, self._steps.size, None, now)
        size = f"{norm(residual):.2f} m and {math.degrees(angle):.0f}°"
        self._hold(Doubt(Fault.JUMP, f"it jumped {size}"))
        return self._recover(previous, now) or self._recover(pose, now)

    def _change(self, filter: Filter, stamp: int, X_OB: Pose) -> _Change:
        before = filter.expect(self.stamp).motion
        expected, velocity_variance, angle_variance = filter.expect(stamp)
        moved = sub(expected.X.p, before.X.p)
        sigma = math.sqrt(velocity_variance) * (stamp - self.stamp) / SECOND
        angle = X_OB.R.angle_to(expected.X.R)
        turned = angle > MAX_ANGLE_STEP + GATE * math.sqrt(angle_variance)
        return _Change(expected, sub(sub(X_OB.p, self.motion.X.p), moved), sigma, angle, turned)

    def _take(
        self, stamp: int, X_OB: Pose, step: Vector, expected: Motion | None, now: int
    ) -> bool:
        """Follows a pose, if it passes. Without `expected`, it goes to the filters at once."""
        if expected is None or stamp - self._queued > FILTER_PERIOD * 0.9:
            self._queued, expected = stamp, None
            self.bank.add(stamp, X_OB, step)
            if not self._test(now):
                return False
        filter = self.bank.most_certain()
        _, v, rate_B = expected or filter.expect(stamp).motion
        if norm(v) > self._limits.max_speed:
            self._hold(Doubt(Fault.RUNAWAY, f"{norm(v):.0f} m/s is above guard.max_speed"))
            return False
        if self._level and (tilt := norm(filter.tilt)) > MAX_TILT_ERROR:
            self._hold(
                Doubt(Fault.ROTATION, f"its attitude is {math.degrees(tilt):.0f}° off level")
            )
            return False
        if not filter.predictor:
            turn = self.motion.X.R.inverse() @ X_OB.R
            rate_B = scale(turn.as_vector(), SECOND / (stamp - self.stamp))
        self.stamp, self.motion = stamp, Motion(X_OB, v, rate_B)
        self.velocity_variance = filter.velocity_variance
        return True

    def _test(self, now: int) -> bool:
        """Lets the filters test the poses that wait for them. False if one fails."""
        alarm = None if self._recovery else self.bank.follow(now, bool(self._probation))
        if alarm:
            if not self._probation:
                self.bank.fall_back(alarm.coast_start)
            self._hold(alarm.doubt)
        return alarm is None

    def _hold(self, doubt: Doubt) -> Recovery:
        """Holds the poses back. The first cause that is more than a gap is the one reported."""
        if self.doubt is None or self.doubt.fault is Fault.GAP:
            self.doubt = doubt
        if probation := self._probation:
            self.bank.fall_back(probation.start)
            self.X_OW, self._probation = probation.X_OW, None
        if self._recovery is None:
            self._recovery = Recovery(self.bank, self._level, self._limits)
            if doubt.fault in FAILURES:
                recent = [stamp for stamp in self._failures if self._heard - stamp < MAX_PAUSE]
                self._failures = [*recent, self._heard]
                # Each try is against a vaguer coast, so one would pass in the end.
                if len(self._failures) > 2:
                    self._recovery.require_restart()
        return self._recovery

    def _recover(self, pose: Source, now: int) -> bool:
        """Whether the odometry is followed again from this pose on."""
        recovery, doubt = self._recovery, self.doubt
        assert recovery
        assert doubt
        parked = self._coast(pose.stamp, now)
        comeback = recovery.consider(pose, self.X_OW, doubt.fault)
        failed_test = doubt.fault in FAILURES and not recovery.restarted
        self.seen_wrong = failed_test or recovery.seen_wrong
        if recovery.give_up_reason:
            self._lose(recovery.give_up_reason)
        elif recovery.seen_wrong and not comeback:
            self._hold(Doubt(Fault.RUNAWAY, "its velocity does not fit the aircraft's after a gap"))
        if comeback is None or (doubt.fault is Fault.DRIFT and parked and not self._resting):
            return False

        length = PROBATION * comeback.velocity_unproven
        if failed_test and not comeback.missed_bump:
            # A fault that the test has found may well go on, and more so if it is the second.
            length = PROBATION * (3 if len(self._failures) > 1 else 1)
        has_imu = any(imu.works(now) for imu in self._sensors.imus)
        self._probation = Probation(pose.stamp, length * has_imu, self.X_OW, comeback)
        self.X_OW, self._recovery, self._steps = comeback.X_OW, None, StepGate()
        X_OB = self.X_OW @ pose.X_WB
        for filter in self.bank.filters:
            filter.take_back(pose.stamp, X_OB, comeback.bridged, comeback.missed_bump)
        return self._take(pose.stamp, X_OB, ZERO, None, now)

    def _end_probation(self, probation: Probation, now: int) -> None:
        start, _, X_OW, comeback = probation
        self._probation = self.doubt = None
        self.seen_wrong, self.followed_since = False, start
        if comeback.bridged:
            self.position_variance += comeback.position_variance
            self.heading_variance += comeback.heading_variance
            (p, R), X_OB = X_OW @ self._previous.X_WB, self.motion.X
            size = f"{math.dist(p, X_OB.p):.2f} m and {math.degrees(R.angle_to(X_OB.R)):.0f}°"
            self._report(EventKind.RESET, f"the odometry jumped {size}; the frame carries on", now)

    def _coast(self, stamp: int, now: int) -> bool:
        """Moves the filters on without poses. Returns whether the aircraft is parked."""
        if place := self._parking.place(now):
            for filter in self.bank.filters:
                filter.start_from(stamp, place, ZERO)
        else:
            self.bank.coast(stamp, now)
        return place is not None

    def _moves(self, stamp: int, now: int) -> bool:
        """Whether the aircraft moves, so that a pose that repeats exactly cannot be true."""
        (_, R), v, _ = self.bank.most_certain().expect(stamp).motion
        if self.doubt and self.doubt.fault is Fault.FROZEN:
            return True
        turned = R.angle_to(self.motion.X.R) > MAX_TURN_AT_REST and not self.doubt
        return self._sensors.shaken(now) or turned or norm(v) > KNOWN_VELOCITY / 2

    def _unheard_s(self, start: int, end: int) -> float:
        """The seconds in a gap of the odometry for which no IMU was heard either."""
        runs = [last.run for imu in self._sensors.imus if (last := imu.track.last)]
        return max(min(min(runs, default=end), end) - start, 0) / SECOND

    def _check_for_time_leap(self, port: StampedInput[Odometry]) -> None:
        """A jump just after a clock's leap means that time really passed, or that a bag looped."""
        now = port.stamp + port.clock.delay
        for step in (port.clock.last_step, self._sensors.clock.last_step):
            if step and abs(step.size) > SECOND and now - step.time < 2 * SECOND:
                self.rewound = step.size < 0
                self.lost = f"time leapt by {step.size / SECOND:+.0f} s, and the pose jumped"

    def _lose(self, reason: str) -> None:
        assert self.doubt
        fault, detail = self.doubt
        cause = "the odometry stopped" if fault is Fault.GAP else f"{fault.value}: {detail}"
        self.lost = f"{cause}, and {reason}"

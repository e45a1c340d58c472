"""The position chain's wiring: what each sample and tick sets off."""

from collections.abc import Sequence
from typing import Any

from ...geometry.vector import norm
from ...ports import StampedInput
from ...samples import SECOND, Level, MissionFrame, Odometry, StampedPose, Status, nanoseconds
from ...settings import Rig, Settings
from ..chain import Chain, Every
from ..history import attitude_at
from ..inertial import Inertial
from ..sensors import frame_output, imu_specs
from .attitude_watch import AttitudeWatch
from .estimate import Estimator
from .feed import make_feed
from .guards import LostError
from .imus import Imus, ImuSource
from .latch import Latch, Obstacle
from .lateness import Lateness
from .origin import Origin
from .outputs import Outputs
from .state import Machine, State
from .stillness import BLOCK
from .tracker import RewoundError, Tracker

AWAY_FROM_ORIGIN = 0.3
# Lateness must fall this far below the limit before output resumes.
RECOVERY = 0.8
# Odometry that ends this long before its recording, in motion, has failed.
FINAL_SILENCE = 2 * SECOND


class AlignmentChain(Chain):
    def __init__(self, settings: Settings, rig: Rig | None = None) -> None:
        super().__init__("alignment_node", settings)
        if not settings.vins.topic:
            raise settings.error("vins.topic", "is empty, so there is nothing to align")
        self._rig = rig = rig or Rig.from_settings(settings)
        self._imus = Imus([ImuSource(s, settings, self._on_imu) for s in imu_specs(settings, rig)])
        self._origin = origin = Origin(settings, rig, self._imus)
        self._sensor_inputs: list[StampedInput[Any]] = [s.input for s in self._imus.sources]
        self._sensor_inputs.append(origin.attitude)
        self._lateness = Lateness(
            [self.add_input(port) for port in self._sensor_inputs],
            nanoseconds(settings.guard.max_age),
        )
        self.add_input(origin.arming.input)
        self._odometry = self.add_input(
            StampedInput("vins.topic", settings.vins.topic, Odometry, self._on_odometry)
        )
        self._odometry.required = True
        self.services["mission/relatch"] = origin.request

        self._outputs = Outputs(self, rig)
        self._frame = self.add_output(frame_output())
        self._feed = make_feed(self)
        self._machine = Machine(self)
        self._estimator = Estimator(settings, rig)
        self._attitude_watch = AttitudeWatch()

        self._time_offset = nanoseconds(rig.time_offset)
        self._timeout = nanoseconds(settings.guard.timeout)
        self._latch_timer, self._review_timer = Every(SECOND // 10), Every(SECOND // 5)
        self._watch_timer, self._calibration_timer = Every(BLOCK), Every(SECOND)

        self._tracker: Tracker | None = None
        self._obstacle: Obstacle | None = None
        self._worst_obstacle: Obstacle | None = None
        self._taken = self._latches = self._resets = 0
        self._failure = ""

    @property
    def state(self) -> State:
        return self._machine.state

    def attitude_agreement(self) -> dict[str, float]:
        """Degrees between the pose and the autopilot's attitude, while there are both."""
        return self._attitude_watch.degrees() if self.state is State.READY else {}

    def _on_odometry(self, odometry: Odometry, now: int) -> None:
        if self._time_offset:
            odometry = odometry._replace(stamp=odometry.stamp + self._time_offset)
        stamp, X_WB = odometry.stamp, odometry.pose @ self._rig.X_SB
        if not 0 < stamp < 2**31 * SECOND:
            self._odometry.reject("stamp is out of range once vins.time_offset is added")
            return
        self._lateness.measure(stamp, now)
        self._origin.window.poses.add(StampedPose(stamp, X_WB))
        if self._tracker is None:
            if self._latch_timer.due(stamp):
                self._try_latch(self._origin.judge(stamp), odometry, now)
            return
        tracker, X_MW = self._tracker, self._tracker.X_MW
        try:
            taken = tracker.update(stamp, odometry.pose, X_WB, self._odometry.period / SECOND)
        except LostError as error:
            self._lose(stamp, error)
            return
        if not taken or tracker.X_MW is not X_MW:
            self._estimator.twist.forget_pose()
        if tracker.X_MW is not X_MW:
            self._outputs.publish_frames(stamp, tracker.X_MW, tracker.latch.heading)
        if taken:
            self._pass_on(odometry, tracker, now)
            if self._review_timer.due(stamp):
                self._review(odometry, tracker, now)

    def _pass_on(self, odometry: Odometry, tracker: Tracker, now: int) -> None:
        self._taken = now
        estimate = self._estimator.estimate(odometry, tracker)
        if late := self._lateness.problem(RECOVERY if self.state is State.LATE else 1.0):
            self._failure = self._failure or late
            self._machine.go(State.LATE, odometry.stamp, "late", late)
            return
        if self.state is not State.READY:
            self._machine.go(
                State.READY, odometry.stamp, "resumed", "the odometry is current again"
            )
        if self._feed:
            self._feed.offer(estimate, now)
        self._outputs.publish(estimate)

    def _on_imu(self, state: Inertial, now: int) -> None:
        tracker = self._tracker
        if (
            tracker
            and self._machine.state is State.READY
            and now - self._taken <= self._timeout
            and tracker.predictor.reaches(state)
            and state.stamp - tracker.predictor.stamp <= self._lateness.max_age + self._timeout
            and self._outputs.fast.wanted()
        ):
            self._outputs.publish_prediction(state.stamp, tracker.predictor.predict(state))

    def _review(self, odometry: Odometry, tracker: Tracker, now: int) -> None:
        """What a latched chain does a few times a second."""
        stamp, origin, X_MB = odometry.stamp, self._origin, tracker.predictor.motion.X_MB
        self._imus.measure_noise(stamp)
        rest = origin.judge(stamp)
        if origin.wants_new(X_MB, now) and self._try_latch(rest, odometry, now):
            return
        self._frame.send(MissionFrame(stamp, tracker.latch.stamp, X_MB.R, origin.resting))
        if R_AB := attitude_at(origin.attitudes, stamp):
            self._attitude_watch.compare(X_MB.R, R_AB)
        if self._calibration_timer.due(stamp):
            poses = origin.window.ending_at(stamp)
            if poses and poses[0].stamp >= tracker.world_since:
                self._imus.calibrate(poses, tracker.X_MW, origin.resting)
            self.report_warnings(stamp, self._warnings(now))

    def _try_latch(
        self, rest: Sequence[StampedPose] | Obstacle, odometry: Odometry, now: int
    ) -> bool:
        outcome = self._origin.attempt(rest, self._odometry.topic, self.state is State.LOST, now)
        if isinstance(outcome, Latch) and (late := self._lateness.problem(RECOVERY)):
            outcome = Obstacle("late", late, Level.ERROR)
        if isinstance(outcome, Obstacle):
            if self._obstacle is None or outcome.cause != self._obstacle.cause:
                kind = outcome.cause if outcome.level is Level.ERROR else "waiting"
                self.report(odometry.stamp, outcome.level, kind, outcome.detail)
            self._obstacle = outcome
            if outcome.level is Level.ERROR:
                self._worst_obstacle = outcome
            return False
        self._begin_frame(outcome, odometry.stamp, now)
        return True

    def _begin_frame(self, latch: Latch, stamp: int, now: int) -> None:
        self._imus.calibrate(self._origin.window.ending_at(latch.stamp), latch.X_MW, resting=True)
        self._imus.choose(now, anew=True)
        self._tracker = Tracker(
            latch, self._imus, self._rig, self.settings.guard, self._origin.stood_still, self._note
        )
        self._origin.requested, self._obstacle = False, None
        self._origin.watch(now)
        self._attitude_watch = AttitudeWatch()
        self._taken = now
        self._latches += 1
        self._outputs.begin_frame(stamp, latch)
        self._frame.send(MissionFrame(latch.stamp, latch.stamp, latch.R_MB, resting=True))
        if self._feed:
            self._feed.new_frame(now)
        self._machine.go(State.READY, latch.stamp, "latch", latch.describe(), **latch.figures())

    def _note(self, stamp: int, kind: str, detail: str) -> None:
        self._resets += kind == "reset"
        self.report(stamp, Level.WARN, kind, detail)

    def _lose(self, stamp: int, error: LostError) -> None:
        self._tracker = None
        self._origin.window.poses.clear()
        if isinstance(error, RewoundError):
            self._origin.arming.ever_armed = False
            self._machine.go(State.WAITING, stamp, "clock", str(error))
        else:
            self._failure = self._failure or f"lost: {error}"
            self._machine.go(State.LOST, stamp, "lost", str(error))

    def tick(self, now: int) -> None:
        if self._tracker and abs(now - self._taken) > self._timeout:
            self._machine.go(State.STALE, now, "stale", self._staleness(now))
        self._imus.choose(now, predicting=self.state is State.READY and self._outputs.fast.wanted())
        if self._watch_timer.due(now):
            self._origin.watch(now)
        self._machine.tick(now)
        self._outputs.trail.publish(now)
        super().tick(now)

    def _staleness(self, now: int) -> str:
        if self._odometry.heard_within(self._timeout, now):
            return "the odometry does not fit the aircraft's motion"
        return self._odometry.silence(now)

    def _warnings(self, now: int) -> dict[str, str]:
        """What is amiss while the pose carries on, by cause."""
        origin, tracker = self._origin, self._tracker
        distance = norm(tracker.predictor.motion.X_MB.p) if tracker and origin.resting else 0.0
        warnings = {"late": self._lateness.problem(0.5), "attitude": self._attitude_watch.warning}
        if distance > AWAY_FROM_ORIGIN:
            warnings["away"] = (
                f"resting {distance:.2f} m away from the origin; "
                "call mission/relatch if this is the take-off point"
            )
        if not self._estimator.twist.agrees:
            warnings["twist"] = "velocity is derived: the twist does not fit; check vins.twist_in"
        for port in self._sensor_inputs:
            if port.accepted and not port.heard_within(SECOND, now):
                warnings[port.name] = port.silence(now)
        warnings |= {s.spec.name: s.problem for s in self._imus.sources if s.problem}
        if self._imus.sources and not self._imus.active:
            topics = " or ".join(source.spec.topic for source in self._imus.sources)
            warnings["imu"] = f"no usable IMU on {topics}: no fast odometry, and fewer guards"
        return {cause: text for cause, text in warnings.items() if text}

    def _waiting_for(self, now: int) -> Obstacle:
        if self._obstacle and self._odometry.heard_within(SECOND, now):
            return self._obstacle
        return Obstacle("odometry", self._odometry.silence(now))

    def status(self, now: int) -> Status:
        state, reason = self.state, self._machine.reason
        values = {"state": state.value, "latches": self._latches, "resets": self._resets}
        level = Level.ERROR
        if state is State.READY:
            warnings = list(self._warnings(now).values())
            if self._origin.requested:
                warnings.append(f"re-latch requested: {self._waiting_for(now).detail}")
            level = Level.WARN if warnings else Level.OK
            reason = "; ".join(warnings) or "latched, and no fault seen"
        elif state is State.WAITING:
            _, reason, level = self._waiting_for(now)
        elif state is State.LOST:
            reason += (
                f". To recover, rest and call mission/relatch ({self._waiting_for(now).detail})"
            )
        elif state is State.LATE:
            reason = self._lateness.problem(RECOVERY)
        return Status(level, f"{state.value}: {reason}", values)

    def shortfall(self, now: int) -> str:
        if not self._latches:
            return f"no latch: {(self._worst_obstacle or self._waiting_for(now)).detail}"
        silent = self.state is State.STALE and now - self._taken > FINAL_SILENCE
        return self._failure or (
            self._staleness(now) if silent and not self._origin.resting else ""
        )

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
from .estimate import Estimator
from .feed import make_feed
from .guards import LostError
from .health import Health
from .imu_source import ImuSource
from .imus import Imus
from .latch import Latch, Obstacle
from .lateness import Lateness
from .origin import Origin
from .outputs import Outputs
from .state import Machine, State
from .stillness import BLOCK
from .tracker import RewoundError, Tracker

# Lateness must fall this far below the limit before output resumes.
RECOVERY = 0.8


class AlignmentChain(Chain):
    def __init__(self, settings: Settings, rig: Rig | None = None) -> None:
        super().__init__("alignment_node", settings)
        if not settings.vins.topic:
            raise settings.error("vins.topic", "is empty, so there is nothing to align")
        self._rig = rig = rig or Rig.from_settings(settings)
        self._imus = Imus([ImuSource(s, settings, self._on_imu) for s in imu_specs(settings, rig)])
        self._origin = origin = Origin(settings, rig, self._imus)
        prompt: list[StampedInput[Any]] = [self.add_input(s.input) for s in self._imus.sources]
        prompt.append(self.add_input(origin.attitude))
        self._lateness = Lateness(prompt, nanoseconds(settings.guard.max_age))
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
        self._health = Health(
            self._machine, self._odometry, origin, self._imus, self._lateness, self._estimator.twist
        )

        self._time_offset = nanoseconds(rig.time_offset)
        self._timeout = nanoseconds(settings.guard.timeout)
        self._latch_timer, self._review_timer = Every(SECOND // 10), Every(SECOND // 5)
        self._watch_timer, self._calibration_timer = Every(BLOCK), Every(SECOND)

        self._tracker: Tracker | None = None
        self._taken = 0

    @property
    def state(self) -> State:
        return self._machine.state

    def attitude_agreement(self) -> dict[str, float]:
        """Degrees between the pose and the autopilot's attitude, while there are both."""
        return self._health.attitude.degrees() if self.state is State.READY else {}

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
        if self._imus.had_gap():
            self._imus.measure_noise(stamp)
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
            self._health.first_failure = self._health.first_failure or late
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
        self._health.distance = norm(X_MB.p)
        self._frame.send(MissionFrame(stamp, tracker.latch.stamp, X_MB.R, origin.resting))
        if R_AB := attitude_at(origin.attitudes, stamp):
            self._health.attitude.compare(X_MB.R, R_AB)
        if self._calibration_timer.due(stamp):
            poses = origin.window.ending_at(stamp)
            if poses and poses[0].stamp >= tracker.world_since:
                self._imus.calibrate(poses, tracker.X_MW, origin.resting)
            self.report_warnings(stamp, self._health.warnings(now))

    def _try_latch(
        self, rest: Sequence[StampedPose] | Obstacle, odometry: Odometry, now: int
    ) -> bool:
        outcome = self._origin.attempt(rest, self._odometry.topic, self.state is State.LOST, now)
        if isinstance(outcome, Latch) and (late := self._lateness.problem(RECOVERY)):
            outcome = Obstacle("late", late, Level.ERROR)
        if isinstance(outcome, Obstacle):
            if self._health.blocked_by(outcome):
                kind = outcome.cause if outcome.level is Level.ERROR else "waiting"
                self.report(odometry.stamp, outcome.level, kind, outcome.detail)
            return False
        self._begin_frame(outcome, odometry.stamp, now)
        return True

    def _begin_frame(self, latch: Latch, stamp: int, now: int) -> None:
        self._imus.calibrate(self._origin.window.ending_at(latch.stamp), latch.X_MW, resting=True)
        self._imus.choose(now, anew=True)
        self._tracker = Tracker(
            latch, self._imus, self._rig, self.settings.guard, self._origin.stood_still, self._note
        )
        self._origin.requested = False
        self._origin.watch(now)
        self._health.latched()
        self._taken = now
        self._outputs.begin_frame(stamp, latch)
        self._frame.send(MissionFrame(latch.stamp, latch.stamp, latch.R_MB, resting=True))
        if self._feed:
            self._feed.new_frame(now)
        self._machine.go(State.READY, latch.stamp, "latch", latch.describe(), **latch.figures())

    def _note(self, stamp: int, kind: str, detail: str) -> None:
        self._health.resets += kind == "reset"
        self.report(stamp, Level.WARN, kind, detail)

    def _lose(self, stamp: int, error: LostError) -> None:
        self._tracker = None
        self._origin.window.poses.clear()
        if isinstance(error, RewoundError):
            self._origin.arming.ever_armed = False
            self._machine.go(State.WAITING, stamp, "clock", str(error))
        else:
            self._health.first_failure = self._health.first_failure or f"lost: {error}"
            self._machine.go(State.LOST, stamp, "lost", str(error))

    def tick(self, now: int) -> None:
        if self._tracker and abs(now - self._taken) > self._timeout:
            self._machine.go(State.STALE, now, "stale", self._health.staleness(now))
        self._imus.choose(now, predicting=self.state is State.READY and self._outputs.fast.wanted())
        if self._watch_timer.due(now):
            self._origin.watch(now)
        self._machine.tick(now)
        self._outputs.trail.publish(now)
        super().tick(now)

    def status(self, now: int) -> Status:
        return self._health.status(now)

    def shortfall(self, now: int) -> str:
        return self._health.shortfall(now)

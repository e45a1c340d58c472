"""The position chain's wiring: what each pose and tick sets off."""

from collections.abc import Callable, Mapping

from ..clocks import TopicClock
from ..geometry import Pose
from ..ports import StampedInput
from ..samples import (
    SECOND,
    Attitude,
    EventKind,
    Level,
    Odometry,
    StampedPose,
    Status,
    nanoseconds,
)
from ..settings import Rig, Settings
from ..settings.link import AutopilotLink
from ..settings.tree import check_tree
from .autopilot import Autopilot, Finding
from .chain import Chain, Every
from .estimator import Fault, Monitor, Source
from .estimator.model import max_gap
from .estimator.proof import Proof
from .history import attitude_at
from .mission.attitude_watch import AttitudeWatch
from .mission.estimate import Estimator
from .mission.frames import Frames, MissionFrameInfo
from .mission.handover import Handover
from .mission.health import Health
from .mission.latch import Latcher
from .mission.levelling import Latch
from .mission.loop_closure import LoopClosure
from .mission.obstacles import Cause, Obstacle
from .mission.outputs import Outputs
from .mission.prediction import Prediction
from .mission.snapshot import Snapshot
from .mission.state import Machine, State
from .mission.warnings import Warnings, smallest_runaway
from .sensing.lateness import Lateness
from .sensing.sensors import Sensors
from .verdict import Bound, Evidence, Limit, Verdict


class AlignmentChain(Chain):
    def __init__(
        self, settings: Settings, rig: Rig | None = None, sensors: Sensors | None = None
    ) -> None:
        super().__init__("alignment_node", settings)
        if not settings.vins.topic:
            raise settings.error("vins.topic", "is empty, so there is nothing to align")
        check_tree(settings)
        self._rig = rig = rig or Rig.from_settings(settings)
        self._sensors = sensors = sensors or Sensors(settings, rig)
        for port in (*sensors.prompt_inputs, sensors.arming.input):
            self.add_input(port)
        self._odometry = odometry = StampedInput(
            "vins.topic",
            settings.vins.topic,
            Odometry,
            self._on_odometry,
            required=True,
            clock=TopicClock(sensors.clock),
            time_offset=nanoseconds(rig.time_offset),
        )
        self.add_input(odometry)
        self.services["mission/relatch"] = self._on_relatch

        self._monitor: Monitor | None = None
        self._proof, self._frames = Proof(), Frames(settings.origin)
        self._latcher = latcher = Latcher(settings, rig, sensors, odometry)
        link = AutopilotLink.from_settings(settings)
        max_ages = nanoseconds(settings.guard.max_age), nanoseconds(link.max_age_s)
        self._lateness = Lateness(sensors.prompt_inputs, *max_ages)
        self._estimator = Estimator(settings, rig)
        self._outputs = Outputs(self, rig, self._frames)
        self._prediction = Prediction(self, sensors, self._outputs.fast)
        self._autopilot = Autopilot(self, link, sensors, self._frames)
        self._closure = LoopClosure(self, rig, sensors)
        self._handover = Handover(
            self, sensors, odometry, self._frames, latcher, self._autopilot, self._closure
        )
        self._machine = Machine(self)
        self._attitude_watch = AttitudeWatch()
        self._health = Health(self, self._machine, odometry, latcher, self._lateness)
        self._warnings = Warnings(
            odometry, sensors, latcher, self._lateness, self._frames, self._warnings_of_parts
        )

        self._review_timer, self._warning_timer = Every(SECOND // 5), Every(SECOND)
        self._latch_timer, self._save_timer = Every(SECOND // 10), Every(SECOND // 4)
        self._followed = self._started = self._resets = self._latches = 0

    @property
    def state(self) -> State:
        return self._machine.state

    def armed(self, now: int) -> bool | None:
        """None while it is not known."""
        return self._sensors.arming.armed(now)

    def attitude_agreement(self) -> dict[str, float]:
        """Degrees between the pose and the autopilot's attitude, while there are both."""
        return self._attitude_watch.degrees() if self.state is State.READY else {}

    def test_ratio(self) -> float | None:
        """The monitor's worst, while it follows the odometry. Above 1, the pose fails."""
        return self._monitor.bank.ratio if self._monitor and self._frames.X_MO else None

    def smallest_runaway(self) -> float | None:
        """In m/s², while a pose is followed and the monitor has settled."""
        monitor = self._monitor
        return smallest_runaway(monitor) if monitor and self._frames.X_MO else None

    def bound(self) -> Bound | None:
        """While a pose is followed and the filters have settled."""
        limit = Limit(size, "the IMU") if (size := self.smallest_runaway()) else None
        return limit and Bound(limit, limit)

    def verdict(self, now: int) -> Verdict:
        ready = self.state is State.READY
        return Verdict(
            ready, "" if ready else self._health.status([], {}, now).message, self.bound(), {}
        )

    def evidence(self) -> Evidence | None:
        monitor, X_MO, pose = self._monitor, self._frames.X_MO, self._latcher.window.poses.last
        if not (monitor and X_MO and pose):
            return None
        p_coast = monitor.bank.most_certain().expect(pose.stamp).motion.X.p
        return Evidence(
            pose.stamp - self._sensors.clock.offset,
            (X_MO @ monitor.X_OW).apply(pose.pose.p),
            X_MO.apply(p_coast),
            {"the IMU": monitor.bank.ratio},
        )

    def use_monotonic_clock(self, read: Callable[[], int]) -> None:
        self._sensors.clock.monotonic = read

    def autopilot_finding(self, now: int) -> Finding:
        """Whether the autopilot follows the feed."""
        return self._autopilot.finding(now)

    def start_in(self, X_MW: Pose, mission: MissionFrameInfo, ever_armed: bool) -> None:
        """Before any input: carries on in a frame that was latched before a recording began."""
        self._handover.adopt(X_MW, mission, ever_armed)

    def restore(self, state: Mapping[str, object]) -> None:
        self._handover.restore(Snapshot.from_json(state))

    def stop(self, now: int) -> None:
        """Whoever ends the launch on the ground expects a new frame from the next one."""
        self._autopilot.stop(now)
        if self._latcher.surely_landed(now):
            self._handover.save(None, now, landed=True)

    def _on_relatch(self, now: int) -> tuple[bool, str]:
        return self._latcher.request(now, self.state is State.READY)

    def _on_odometry(self, odometry: Odometry, now: int) -> None:
        stamp, X_WB = odometry.stamp, odometry.pose @ self._rig.X_SB
        if not 0 < stamp - self._sensors.clock.offset < 2**31 * SECOND:
            self._odometry.reject("stamp is out of range once vins.time_offset is added")
            return
        if stamp - self._latcher.window.newest > max_gap(self._odometry.period):
            self._proof.require_restart(False)
        self._lateness.measure(self._odometry.clock.delay, now)
        self._latcher.window.poses.add(StampedPose(stamp, X_WB))
        if not self.settings.attitude.topic:
            self._sensors.attitudes.add(Attitude(stamp, X_WB.R))
        pose = Source(stamp, odometry.pose, X_WB)
        if self._handover.pending:
            self._resume(odometry, pose, now)
        elif monitor := self._monitor:
            followed = monitor.update(pose, self._odometry, now)
            if self._frames.X_MO:
                self._follow_monitor(monitor, now)
            if followed:
                self._pass_on(odometry, monitor, now)
        if self._review_timer.due(stamp) if self._frames.X_MO else self._latch_timer.due(stamp):
            self._review(stamp, now)

    def _resume(self, odometry: Odometry, pose: Source, now: int) -> None:
        self._health.blocked_by(
            Obstacle(Cause.RESUMING, "checking the frame from before a restart")
        )
        if monitor := self._handover.follow(pose, self._new_monitor, now):
            self._monitor = monitor
            self._outputs.begin_frame()
            self._pass_on(odometry, monitor, now)

    def _pass_on(self, odometry: Odometry, monitor: Monitor, now: int) -> None:
        X_MO, X_LO, offset = self._frames.X_MO, self._frames.X_LO, self._sensors.clock.offset
        late = self._lateness.problem()
        if X_MO is None:
            # The feed does not wait for the mission frame.
            if X_LO and not late:
                estimate = self._estimator.estimate(odometry, monitor, X_LO)
                self._autopilot.offer(estimate, X_LO, monitor.velocity_limit(), now)
            return
        self._followed = now + offset
        if late:
            self._stop(State.LATE, now, EventKind.LATE, late)
            return
        if self.state is not State.READY:
            self._machine.go(State.READY, now, EventKind.RESUMED, "the pose is back, in its frame")
            self._prediction.choose_imu(monitor, now)
        estimate = self._estimator.estimate(odometry, monitor, X_MO)
        outgoing = estimate._replace(stamp=estimate.stamp - offset) if offset else estimate
        X_PM = self._closure.update(estimate.stamp, estimate.X, monitor.X_OW)
        self._outputs.publish(outgoing, X_PM)
        if self._autopilot.needs_frame:
            self._autopilot.find_frame(
                X_MO, monitor.motion.X, monitor.stamp, self._latcher.surely_landed(now), now
            )
        self._autopilot.offer(estimate, X_MO, monitor.velocity_limit(), now)
        self._prediction.restart(estimate, monitor, X_MO, now)
        moved = self._outputs.update_static_frames(outgoing.stamp, X_MO, monitor.X_OW)
        if moved or self._save_timer.due(estimate.stamp):
            self._handover.save(monitor, now)

    def _follow_monitor(self, monitor: Monitor, now: int) -> None:
        """Stops the output if the monitor has a fault."""
        doubt = monitor.doubt
        if monitor.lost:
            self._monitor = None
            self._frames.lose()
            self._proof.require_restart(monitor.seen_wrong)
            if monitor.rewound:
                self._latcher.start_over()
                self._stop(State.WAITING, now, EventKind.CLOCK, monitor.lost)
            else:
                self._stop(State.LOST, now, EventKind.LOST, monitor.lost)
        elif doubt and doubt.fault is not Fault.GAP:
            self._stop(State.DOUBTED, now, doubt.fault.value, doubt.detail)

    def _stop(self, state: State, now: int, kind: EventKind, reason: str) -> None:
        self._prediction.stop()
        self._machine.go(state, now, kind, reason)
        self._health.note_failure(now)
        if state in (State.DOUBTED, State.LOST) and self._machine.since == now:
            self._handover.save(None, now)

    def _review(self, stamp: int, now: int) -> None:
        """What is done a few times a second."""
        latcher, monitor, X_MO = self._latcher, self._monitor, self._frames.X_MO
        latcher.judge_rest(stamp, now)
        if self._handover.pending:
            return
        if monitor:
            monitor.note_rest(latcher.resting, now)
        if not (monitor and X_MO):
            self._keep_a_monitor()
            if not self._try_latch(now) and self._save_timer.due(stamp):
                self._handover.save(None, now)
            return
        if monitor.doubt:
            if latcher.requested:
                self._frames.lose()
                self._proof.require_restart(monitor.seen_wrong)
                self._stop(State.LOST, now, EventKind.LOST, "given up for a new frame, as asked")
            return
        X_MB = X_MO @ monitor.motion.X
        X_HB = self._frames.mission.X_MH.inverse() @ X_MB
        if latcher.wants_new(X_HB, now) and self._try_latch(now):
            return
        offset = self._sensors.clock.offset
        self._outputs.publish_heading(monitor.stamp - offset, X_MB.R, latcher.resting)
        if R_AB := attitude_at(self._sensors.attitudes, monitor.stamp):
            self._attitude_watch.compare(X_MB.R, R_AB)

    def _keep_a_monitor(self) -> None:
        """Before a latch, a monitor that has failed is replaced."""
        if self._monitor is None or self._proof.fails(self._monitor):
            start = self._latcher.instant()
            self._monitor = self._new_monitor(start.X_HW) if isinstance(start, Latch) else None
            self._frames.lose()

    def _new_monitor(self, X_OW: Pose) -> Monitor:
        first = self._latcher.window.poses.last
        assert first
        guard = self.settings.guard
        return Monitor(self._sensors, self._rig, guard, X_OW, first, self._on_monitor_event)

    def _try_latch(self, now: int) -> bool:
        latch = self._latcher.measure(self._proof.obstacle(self._monitor), now)
        obstacle = self._latcher.forbidden(self.state is State.LOST, now)
        if isinstance(latch, Obstacle):
            self._health.blocked_by(latch)
            return False
        if late := self._lateness.problem():
            self._health.blocked_by(Obstacle(Cause.LATE, late))
            return False
        self._health.blocked_by(obstacle)
        self._monitor = monitor = self._monitor or self._new_monitor(latch.X_HW)
        if obstacle is None:
            self._begin_mission(latch, monitor, now)
        elif self._autopilot.needs_frame and self.armed(now) is False:
            self._autopilot.find_frame(
                latch.X_HW @ monitor.X_OW.inverse(), monitor.motion.X, monitor.stamp, True, now
            )
        return obstacle is None

    def _begin_mission(self, latch: Latch, monitor: Monitor, now: int) -> None:
        offset, resting = self._sensors.clock.offset, self._latcher.resting
        self._followed, stamp = now + offset, latch.stamp - offset
        monitor.begin_frame()
        monitor.note_rest(resting, now)
        X_MO = self._frames.begin_mission(latch, monitor.X_OW, stamp)
        self._latcher.done(now)
        self._proof.passed()
        self._closure.begin_frame(Pose())
        self._attitude_watch = AttitudeWatch()
        self._prediction.stop()
        self._outputs.begin_frame()
        self._outputs.update_static_frames(stamp, X_MO, monitor.X_OW)
        self._outputs.publish_heading(stamp, self._frames.mission.X_MH.R @ latch.R_HB, resting)
        self._handover.save(monitor, now)
        self._latches += 1
        self._machine.latched(now)
        self.report(stamp, Level.OK, EventKind.LATCH, latch.describe(), **latch.figures())
        self._warnings.note_latch(latch, self.settings.origin.axes)

    def _on_monitor_event(self, kind: EventKind, detail: str, now: int) -> None:
        if self._frames.X_MO and (kind is EventKind.RESET or self.is_news(kind, now)):
            self._resets += kind is EventKind.RESET
            self.report(now, Level.WARN, kind, detail)

    def tick(self, now: int) -> None:
        self._sensors.tick(now)
        self._autopilot.tick(lambda: self.verdict(now), now)
        if not self._started:
            self.report_warnings(now, {notice: notice for notice in self._rig.notices})
        self._started = self._started or now
        self._latcher.watch_arming(now, self.state is State.READY)
        if monitor := self._monitor:
            monitor.tick(now)
            if self._frames.X_MO:
                self._follow_monitor(monitor, now)
        silence = now + self._sensors.clock.offset - self._followed
        if (
            self.state in (State.READY, State.LATE)
            and silence > self.settings.guard.timeout * SECOND
        ):
            self._stop(State.STALE, now, EventKind.STALE, self._health.staleness(now))
        self._prediction.choose_imu(self._monitor if self.state is State.READY else None, now)
        self._health.log_obstacle(self._started, now)
        if self._warning_timer.due(now):
            if self._machine.has_frame:
                self.report_warnings(now, self._warnings.current(self._monitor, now))
            else:
                self.report_warnings(now, self._autopilot.warnings(now))
        self._machine.tick(now)
        self._outputs.trail.publish(now)
        super().tick(now)

    def _warnings_of_parts(self, now: int) -> dict[str, str]:
        return self._autopilot.warnings(now) | {
            "attitude": self._attitude_watch.warning,
            "twist": self._estimator.warning,
            "loop closure": self._closure.warning(now),
        }

    def status(self, now: int) -> Status:
        values: dict[str, object] = {"latches": self._latches, "resets": self._resets}
        values |= self._autopilot.status_values(now)
        if self._monitor:
            values["test ratio"] = f"{self._monitor.bank.ratio:.2f}"
            values["smallest runaway seen"] = f"{self._monitor.bank.smallest_runaway():.2f} m/s²"
        warnings = self._warnings.current(self._monitor, now)
        return self._health.status(list(warnings.values()), values, now)

    def shortfall(self, now: int) -> str:
        return self._health.shortfall(self.state is not State.WAITING or self._latches > 0, now)

"""The position chain's wiring: what each pose and tick sets off."""

from ...clocks import TopicClock
from ...geometry import Pose
from ...geometry.vector import norm
from ...ports import StampedInput
from ...samples import (
    SECOND,
    Attitude,
    EventKind,
    Level,
    Odometry,
    StampedPose,
    Status,
    nanoseconds,
)
from ...settings import Rig, Settings
from ..chain import Chain, Every
from ..history import attitude_at
from ..sensors import Sensors
from .attitude_watch import AttitudeWatch
from .estimate import Estimator
from .feed import make_feed
from .frames import Frames
from .health import FAULTS, Health
from .latch import Cause, Latch, Latcher, Obstacle
from .lateness import Lateness
from .monitor import Fault, Monitor, Source
from .monitor.model import max_gap
from .outputs import Outputs
from .prediction import Prediction
from .proof import Proof
from .state import Machine, State


class AlignmentChain(Chain):
    def __init__(
        self, settings: Settings, rig: Rig | None = None, sensors: Sensors | None = None
    ) -> None:
        super().__init__("alignment_node", settings)
        if not settings.vins.topic:
            raise settings.error("vins.topic", "is empty, so there is nothing to align")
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
        self._proof, self._frames = Proof(), Frames()
        self._latcher = Latcher(settings, rig, sensors, odometry)
        self._lateness = Lateness(sensors.prompt_inputs, nanoseconds(settings.guard.max_age))
        self._estimator = Estimator(settings, rig)
        self._outputs = Outputs(self, rig)
        self._prediction = Prediction(self, sensors, self._outputs.fast)
        self._feed = make_feed(self)
        self._machine = Machine(self)
        self._attitude_watch = AttitudeWatch()
        self._health = Health(self._machine, odometry, sensors, self._latcher, self._lateness)

        self._review_timer, self._warning_timer = Every(SECOND // 5), Every(SECOND)
        self._latch_timer = Every(SECOND // 10)
        self._followed = self._started = self._resets = 0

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
        """The monitor's worst, while it follows the odometry. Above 1 is an accusation."""
        return self._monitor.bank.ratio if self._monitor and self._frames.X_MO else None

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
        if monitor := self._monitor:
            X_OW = monitor.X_OW
            followed = monitor.update(Source(stamp, odometry.pose, X_WB), self._odometry, now)
            if X_MO := self._frames.X_MO:
                self._follow_monitor(monitor, now)
                if followed and self._frames.X_MO:
                    self._pass_on(odometry, monitor, X_MO, now)
                if monitor.X_OW is not X_OW and self._frames.X_MO and self._frames.latch:
                    heading = self._frames.latch.heading
                    self._outputs.publish_frames(now, X_MO @ monitor.X_OW, heading)
        if self._review_timer.due(stamp) if self._frames.X_MO else self._latch_timer.due(stamp):
            self._review(stamp, now)

    def _pass_on(self, odometry: Odometry, monitor: Monitor, X_MO: Pose, now: int) -> None:
        offset = self._sensors.clock.offset
        self._followed = now + offset
        if late := self._lateness.problem():
            self._stop(State.LATE, now, EventKind.LATE, late)
            return
        if self.state is not State.READY:
            self._machine.go(State.READY, now, EventKind.RESUMED, "the pose is back, in its frame")
            self._prediction.choose_imu(monitor, now)
        estimate = self._estimator.estimate(odometry, monitor, X_MO)
        outgoing = estimate._replace(stamp=estimate.stamp - offset) if offset else estimate
        if self._feed:
            self._feed.offer(outgoing, monitor.velocity_limit(), now)
        self._outputs.publish(outgoing)
        self._prediction.restart(estimate, monitor, X_MO, now)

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

    def _review(self, stamp: int, now: int) -> None:
        """What is done a few times a second."""
        latcher, monitor, X_MO = self._latcher, self._monitor, self._frames.X_MO
        latcher.judge_rest(stamp, now)
        if monitor:
            monitor.note_rest(latcher.resting, now)
        if not (monitor and X_MO):
            self._keep_a_monitor()
            self._try_latch(now)
            return
        if monitor.doubt:
            if latcher.requested:
                self._frames.lose()
                self._proof.require_restart(monitor.seen_wrong)
                self._stop(State.LOST, now, EventKind.LOST, "given up for a new frame, as asked")
            return
        X_MB = X_MO @ monitor.motion.X
        if latcher.wants_new(X_MB, now) and self._try_latch(now):
            return
        offset = self._sensors.clock.offset
        self._outputs.publish_heading(monitor.stamp - offset, X_MB.R, latcher.resting)
        if R_AB := attitude_at(self._sensors.attitudes, monitor.stamp):
            self._attitude_watch.compare(X_MB.R, R_AB)

    def _keep_a_monitor(self) -> None:
        """Before a latch, a monitor that has failed is replaced."""
        if self._monitor is None or self._proof.fails(self._monitor):
            start = self._latcher.instant()
            self._monitor = self._new_monitor(start) if isinstance(start, Latch) else None

    def _new_monitor(self, start: Latch) -> Monitor:
        first = self._latcher.window.poses.last
        assert first
        guard = self.settings.guard
        return Monitor(self._sensors, self._rig, guard, start.X_MW, first, self._on_monitor_event)

    def _try_latch(self, now: int) -> bool:
        unproven = self._proof.obstacle(self._monitor)
        latch = self._latcher.attempt(self.state is State.LOST, unproven, now)
        if isinstance(latch, Latch) and (late := self._lateness.problem()):
            latch = Obstacle(Cause.LATE, late)
        self._health.blocked_by(latch if isinstance(latch, Obstacle) else None)
        if isinstance(latch, Obstacle):
            return False
        self._monitor = monitor = self._monitor or self._new_monitor(latch)
        monitor.begin_frame()
        monitor.note_rest(self._latcher.resting, now)
        self._frames.begin_mission(latch, monitor.X_OW)
        self._latcher.done()
        self._proof.passed()
        self._attitude_watch = AttitudeWatch()
        self._prediction.stop()
        offset = self._sensors.clock.offset
        self._followed, stamp = now + offset, latch.stamp - offset
        self._outputs.begin_frame(stamp, latch, self._frames.count, self._latcher.resting)
        if self._feed:
            self._feed.new_frame(now)
        self._machine.latched(now)
        self.report(stamp, Level.OK, EventKind.LATCH, latch.describe(), **latch.figures())
        return True

    def _on_monitor_event(self, kind: EventKind, detail: str, now: int) -> None:
        if self._frames.X_MO and (kind is EventKind.RESET or self.is_news(kind, now)):
            self._resets += kind is EventKind.RESET
            self.report(now, Level.WARN, kind, detail)

    def tick(self, now: int) -> None:
        self._sensors.tick(now)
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
        self._log_reasons(now)
        self._machine.tick(now)
        self._outputs.trail.publish(now)
        super().tick(now)

    def _log_reasons(self, now: int) -> None:
        if self.state in (State.WAITING, State.LOST):
            cause, detail = self._health.waiting_for(now)
            # Topics take a moment to be discovered.
            patient = cause is Cause.NO_ODOMETRY and abs(now - self._started) < 2 * SECOND
            if not patient and self.is_news(cause, now):
                level = Level.ERROR if cause in FAULTS else Level.WARN
                self.report(now, level, FAULTS.get(cause, EventKind.WAITING), detail)
        elif self._warning_timer.due(now):
            self.report_warnings(now, self._warnings(now))

    def _warnings(self, now: int) -> dict[str, str]:
        warnings = self._health.input_warnings(now) | {"attitude": self._attitude_watch.warning}
        if not self._estimator.twist_fits:
            warnings["twist"] = "velocity is derived: the twist does not fit; check vins.twist_in"
        if (monitor := self._monitor) and (X_MO := self._frames.X_MO) and not monitor.doubt:
            distance = norm(X_MO.apply(monitor.motion.X.p))
            warnings |= self._health.monitor_warnings(monitor, distance, now)
        return {cause: text for cause, text in warnings.items() if text}

    def status(self, now: int) -> Status:
        values: dict[str, object] = {"latches": self._frames.count, "resets": self._resets}
        if self._monitor:
            values["test ratio"] = f"{self._monitor.bank.ratio:.2f}"
            values["smallest runaway seen"] = f"{self._monitor.bank.smallest_runaway():.2f} m/s²"
        return self._health.status(list(self._warnings(now).values()), values, now)

    def shortfall(self, now: int) -> str:
        return self._health.shortfall(self._frames.count > 0, now)

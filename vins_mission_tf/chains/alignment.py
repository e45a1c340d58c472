"""The position chain's wiring: sensing → estimator → mission → topics and the autopilot."""

from collections.abc import Callable, Mapping

from ..events import EventKind, Level, Status
from ..geometry import Pose
from ..samples import SECOND, Attitude, nanoseconds
from ..settings import Rig, Settings
from ..settings.link import AutopilotLink
from ..settings.odometry import odometry_specs
from ..settings.tree import check_tree
from .autopilot import Autopilot, Finding
from .chain import Chain, Every
from .estimator import Estimator
from .mission.assessment import Assessment
from .mission.frames import Frames, MissionFrameInfo
from .mission.handover import Handover
from .mission.health import Health
from .mission.keeper import Keeper
from .mission.latch import Latcher
from .mission.levelling import Latch
from .mission.publisher import Publisher
from .mission.state import Machine, State
from .mission.warnings import Warnings
from .sensing.activity import Activity
from .sensing.lateness import Lateness
from .sensing.odometry import OdometrySource, Reading
from .sensing.sensors import Sensors
from .verdict import Bound, Evidence, Verdict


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
        link, trusting = AutopilotLink.from_settings(settings), settings.covariance.from_source
        ages = nanoseconds(settings.guard.max_age), nanoseconds(link.max_age_s)
        sources = [
            OdometrySource(
                spec, sensors, Lateness(sensors.prompt_inputs, *ages), trusting, self._on_pose
            )
            for spec in odometry_specs(settings, rig)
        ]
        for port in (*sensors.inputs, *(source.input for source in sources)):
            self.add_input(port)
        self._source = source = sources[0]
        self.services["mission/relatch"] = self._on_relatch

        self._activity = activity = Activity(settings.latch, sensors, source)
        self._estimator = estimator = Estimator(
            settings.guard, sources, sensors, activity, self._on_track_event
        )
        self._frames = frames = Frames(settings.origin)
        self._latcher = latcher = Latcher(settings, rig, sensors, source.input, activity)
        self._autopilot = autopilot = Autopilot(self, link, sensors, frames)
        self._keeper = keeper = Keeper(
            sensors, source, activity, estimator, frames, latcher, autopilot, self._on_latch
        )
        self._publisher = publisher = Publisher(
            self, rig, sensors, sources, activity, estimator, frames, autopilot
        )
        self._handover = Handover(
            self, sensors, source, estimator, frames, latcher, autopilot, publisher.closure
        )
        self._machine = machine = Machine(self, source.input, estimator, frames, keeper)
        self._health = Health(
            self, machine, source.input, latcher, keeper, activity, source.lateness
        )
        self._warnings = Warnings(source, sensors, activity, estimator, frames)
        self._assessment = Assessment(sources, sensors, estimator, frames)

        self._review_timer, self._latch_timer = Every(SECOND // 5), Every(SECOND // 10)
        self._warning_timer = Every(SECOND)
        self._notices = {notice: notice for notice in rig.notices}
        self._resets = self._latches = 0

    @property
    def state(self) -> State:
        return self._machine.state

    def armed(self, now: int) -> bool | None:
        """None while it is not known."""
        return self._sensors.arming.armed(now)

    def attitude_agreement(self) -> dict[str, float]:
        """Degrees between the pose and the autopilot's attitude, while there are both."""
        return self._publisher.attitude_watch.degrees() if self.state is State.READY else {}

    def test_ratio(self) -> float | None:
        return self._assessment.test_ratio()

    def bound(self) -> Bound | None:
        return self._assessment.bound()

    def evidence(self) -> Evidence | None:
        return self._assessment.evidence()

    def verdict(self, now: int) -> Verdict:
        ready = self.state is State.READY
        reason = "" if ready else self._health.status([], {}, now).message
        return Verdict(ready, reason, self.bound(), self._assessment.witness_warnings(now))

    def autopilot_finding(self, now: int) -> Finding:
        """Whether the autopilot follows the feed."""
        return self._autopilot.finding(now)

    def use_monotonic_clock(self, read: Callable[[], int]) -> None:
        self._sensors.clock.monotonic = read

    def start_in(self, X_MW: Pose, mission: MissionFrameInfo, ever_armed: bool) -> None:
        """Before any input: carries on in a frame that was latched before a recording began."""
        self._handover.adopt(X_MW, mission, ever_armed)

    def restore(self, state: Mapping[str, object]) -> None:
        self._handover.restore(state)

    def stop(self, now: int) -> None:
        """Whoever ends the launch on the ground expects a new frame from the next one."""
        self._autopilot.stop(now)
        self._handover.save(now, landed=self._activity.on_ground(now))

    def _on_relatch(self, now: int) -> tuple[bool, str]:
        return self._latcher.request(now, self.state is State.READY)

    def _on_pose(self, source: OdometrySource, pose: Reading, now: int) -> None:
        first = source is self._source
        if first and not self.settings.attitude.topic:
            self._sensors.attitudes.add(Attitude(pose.stamp, pose.X_WS.R @ source.spec.X_SB.R))
        if not self._handover.take_over(pose.stamp, now):
            return
        review = (self._review_timer if self._frames.X_MO else self._latch_timer).due(pose.stamp)
        if first and review:
            self._activity.judge(pose.stamp, now)
            self._estimator.note_rest(now)
        choice = self._keeper.admit(self._estimator.update(source, pose, now), now)
        if choice and self._handover.settle(now):
            self._publisher.begin_frame(latched=False)
        self._machine.judge(choice is not None, now)
        self._publisher.predict(self.state is State.READY, now)
        if choice:
            self._publisher.publish(choice, now)
        if first and review:
            self._keeper.review(choice, now)
        if choice and review:
            self._publisher.publish_frame(choice)
        self._handover.keep_up(now)

    def _on_latch(self, latch: Latch, now: int) -> None:
        # It is saved before it is announced, so that no crash can make a count repeat.
        self._handover.save(now)
        self._publisher.begin_frame(latched=True)
        self._latches += 1
        self._machine.latched(now)
        stamp = self._frames.mission.latched
        self.report(stamp, Level.OK, EventKind.LATCH, latch.describe(), **latch.figures())
        self._warnings.note_latch(latch, self.settings.origin.axes)

    def _on_track_event(self, kind: EventKind, detail: str, now: int) -> None:
        if self._frames.X_MO and (kind is not EventKind.SPIKE or self.is_news(kind, now)):
            self._resets += kind is EventKind.RESET
            self.report(now, Level.WARN, kind, detail)

    def tick(self, now: int) -> None:
        self._sensors.tick(now)
        self._autopilot.tick(lambda: self.verdict(now), now)
        self._latcher.watch_arming(now, self.state is State.READY)
        self._handover.take_over(self._sensors.newest_stamp(now), now)
        self._estimator.tick(now)
        self._keeper.admit(None, now)
        self._machine.judge(False, now)
        self._publisher.tick(self.state is State.READY, now)
        self._handover.keep_up(now)
        self._health.tick(now)
        if self._warning_timer.due(now):
            current = self._all_warnings if self._machine.has_frame else self._autopilot.warnings
            self.report_warnings(now, self._notices | current(now))
            self._notices = {}
        self._machine.tick(now)
        super().tick(now)

    def _all_warnings(self, now: int) -> dict[str, str]:
        warnings = self._warnings.current(now) | self._autopilot.warnings(now)
        warnings |= self._publisher.warnings(now) | self._assessment.warnings(now)
        return {cause: text for cause, text in warnings.items() if text}

    def status(self, now: int) -> Status:
        values: dict[str, object] = {"latches": self._latches, "resets": self._resets}
        values |= self._autopilot.status_values(now) | self._assessment.values()
        return self._health.status(list(self._all_warnings(now).values()), values, now)

    def shortfall(self, now: int) -> str:
        return self._health.shortfall(self.state is not State.WAITING or self._latches > 0, now)

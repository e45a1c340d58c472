"""Makes M and L when they are due, and gives M up when it cannot hold."""

from collections.abc import Callable

from ...events import EventKind
from ...geometry import Pose, Rotation
from ...samples import NEVER, SECOND
from ..autopilot import Autopilot
from ..estimator import GAP, Choice, Doubt, Estimator
from ..estimator.model import MAX_BRIDGE_ERROR
from ..estimator.trial import CHECKING
from ..sensing.activity import Activity
from ..sensing.odometry import OdometrySource
from ..sensing.sensors import Sensors
from .frames import Frames
from .latch import Latcher
from .levelling import Latch
from .obstacles import Cause, Obstacle

# A jump this soon after a clock has leapt by more than a second is no jump of the odometry.
LEAP, AFTER_A_LEAP = SECOND, 2 * SECOND


class Keeper:
    """`lost` says why M is out of force. It is "" while M holds, and before it ever has."""

    def __init__(
        self,
        sensors: Sensors,
        source: OdometrySource,
        activity: Activity,
        estimator: Estimator,
        frames: Frames,
        latcher: Latcher,
        autopilot: Autopilot,
        on_latch: Callable[[Latch, int], None],
    ) -> None:
        self._sensors, self._source, self._activity = sensors, source, activity
        self._estimator, self._frames, self._latcher = estimator, frames, latcher
        self._autopilot, self._on_latch = autopilot, on_latch
        self.lost = self.rewound = ""
        self.obstacle: Obstacle | None = None
        """What stood in the way of the last try at a latch."""
        self._last_doubt, self._last_leap = GAP, NEVER

    def admit(self, choice: Choice | None, now: int) -> Choice | None:
        """Call after each pose and each tick, before anything is published."""
        if self._time_leapt(now):
            return None
        if choice:
            self._enter(choice, now)
        elif self._frames.X_MO and (doubt := self._estimator.doubt(now)):
            self._wait_out(doubt)
        return choice

    def _enter(self, choice: Choice, now: int) -> None:
        frames, in_force = self._frames, self._frames.X_MO
        frames.enter(choice.anchor, choice.X_OB)
        if frames.X_MO:
            self.lost = self.rewound = ""
        elif in_force:
            self._lose("it came back in a new world, and no IMU could bridge the gap")
        # Once fed, the aircraft holds its place in L, so the feed must never need a person.
        if self._autopilot.needs_frame and (frames.X_MO or frames.local.reset_count):
            X_FO = frames.X_MO or _levelled(choice)
            self._find_local(choice, X_FO, self._activity.on_ground(now), now)

    def _wait_out(self, doubt: Doubt) -> None:
        frames, track = self._frames, self._estimator.first
        fixed = self._source.spec.fixed_world
        # The doubt itself is shown first.
        shown, self._last_doubt = doubt == self._last_doubt != GAP, doubt
        if self._latcher.requested:
            frames.give_up()
            self.lost = "given up for a new frame, as asked"
        elif shown and not fixed and track and track.bank.position_variance() > MAX_BRIDGE_ERROR**2:
            frames.suspend()
            self._lose("it did not recover before the IMUs lost track of the position")

    def review(self, choice: Choice | None, now: int) -> None:
        """A few times a second, after a pose of the first odometry: latches if it is time to."""
        frames, latcher = self._frames, self._latcher
        if frames.X_MO and not (
            choice
            and latcher.wants_new(frames.mission.X_MH.inverse() @ frames.X_MO @ choice.X_OB, now)
        ):
            return
        latch = latcher.measure(None if choice else self._unproven(), now)
        if isinstance(latch, Obstacle) or choice is None:
            self.obstacle = latch if isinstance(latch, Obstacle) else None
            return
        self.obstacle = latcher.forbidden(bool(self.lost), now)
        if self.obstacle is None:
            stamp = latch.stamp - self._sensors.clock.offset
            frames.begin_mission(latch, choice.track.begin_frame(), stamp)
            latcher.done(now)
            self.lost = self.rewound = ""
            self._on_latch(latch, now)
        elif self._autopilot.needs_frame and self._sensors.arming.armed(now) is False:
            # The feed does not wait for the mission frame.
            self._find_local(choice, latch.X_HW @ choice.track.X_OW().inverse(), True, now)

    def _find_local(self, choice: Choice, X_FO: Pose, on_ground: bool, now: int) -> None:
        stamp = choice.track.follower.last.stamp
        self._autopilot.find_frame(X_FO, choice.X_OB, stamp, on_ground, now)

    def _unproven(self) -> Obstacle:
        if late := self._source.lateness.problem():
            return Obstacle(Cause.LATE, late)
        kind, detail = self._estimator.doubt_of_first() or CHECKING
        if kind in (EventKind.RUNAWAY, EventKind.DRIFT):
            cause = Cause.UNPROVEN if self.lost else Cause.RUNAWAY
            return Obstacle(cause, f"{kind}: {detail}; restart VINS")
        if kind is EventKind.UNSURE:
            return Obstacle(Cause.UNSURE, f"the odometry is not used: {detail}")
        if Doubt(kind, detail) in (GAP, CHECKING):
            return Obstacle(Cause.UNPROVEN, CHECKING.detail)
        return Obstacle(Cause.UNPROVEN, f"{CHECKING.detail} again, because {detail}")

    def _lose(self, reason: str) -> None:
        kind, detail = self._last_doubt
        cause = "the odometry stopped" if self._last_doubt == GAP else f"{kind}: {detail}"
        self.lost, self._last_doubt = f"{cause}, and {reason}", GAP

    def _time_leapt(self, now: int) -> bool:
        """If the pose jumps with the time, then that time really passed, or a bag has looped."""
        port, track = self._source.input, self._estimator.first
        for step in (port.clock.last_step, self._sensors.clock.last_step):
            if not (track and step and abs(step.size) > LEAP and step.time > self._last_leap):
                continue
            if not -LEAP < track.broken_at + port.clock.delay - step.time < AFTER_A_LEAP:
                continue
            reason = f"time leapt by {step.size / SECOND:+.0f} s, and the pose jumped"
            self._last_leap, in_force = step.time + AFTER_A_LEAP, self._frames.X_MO or self.lost
            self._frames.give_up(local_too=True)
            self.lost = reason if in_force else ""
            if step.size < 0 and not self._sensors.arming.armed(now):
                self._estimator.start_over()
                self._latcher.start_over()
                self.lost, self.rewound = "", reason
            return True
        return False


def _levelled(choice: Choice) -> Pose:
    """`X_FO` for a level frame F. An odometry without an IMU has a world that tilts."""
    track = choice.track
    if track.source.spec.level:
        return Pose()
    return Pose(R=Rotation.from_rate(track.bank.most_certain().calibration.tilt, -1.0))

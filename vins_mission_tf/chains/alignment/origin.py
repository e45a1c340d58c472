"""Decides when the mission frame may be latched, and tries to."""

import math
from collections.abc import Sequence
from typing import Any

from ...geometry import Pose
from ...geometry.vector import UP
from ...samples import SECOND, Attitude, Level, StampedPose
from ...settings import Rig, Settings
from ..history import MAX_ATTITUDE_GAP, History, attitude_at
from ..sensors import UNRELATED, ArmedState, attitude_input, clock_problem
from .imus import Imus
from .latch import Latch, Obstacle, make_latch
from .rest import RestWindow, acceleration, thinned
from .stillness import BLOCK, Witness, attitude_witness

# A resting place is new beyond these.
NEW_PLACE, NEW_HEADING = 0.05, math.radians(2)
RUNAWAY_ACCELERATION = 0.8


class Origin:
    """Watches for rest, before the latch and after it."""

    def __init__(self, settings: Settings, rig: Rig, imus: Imus) -> None:
        self.attitudes: History[Attitude] = History()
        self.attitude = attitude_input(settings, lambda sample, _: self.attitudes.add(sample))
        self.arming = ArmedState(settings)
        self.window = RestWindow(settings.latch)
        self.requested = False
        self.resting = False
        self._settings, self._rig, self._imus = settings, rig, imus
        self._attitude_witness = attitude_witness(self.attitudes)

    def request(self, now: int) -> tuple[bool, str]:
        if self.arming.armed(now):
            return False, "refused: the aircraft is armed"
        self.requested = True
        return True, "will latch at the next rest"

    def watch(self, now: int) -> None:
        self.requested &= not self.arming.armed(now)
        if not self.resting:
            return
        for source in self._imus.sources:
            source.witness.watch()
        if not self._imus.active:
            self._attitude_witness.watch()

    def stood_still(self, since: int, until: int) -> bool:
        """Whether the aircraft rested at `since`, and a sensor saw no movement from then on."""
        witnesses: list[Witness[Any]] = [
            source.witness for source in self._imus.sources if source.trusted
        ]
        return self.resting and any(
            witness.still(since, until) for witness in witnesses or [self._attitude_witness]
        )

    def judge(self, stamp: int) -> Sequence[StampedPose] | Obstacle:
        """Sets `resting`. Returns the window of rest that ends at `stamp`, or why it is none."""
        self.resting = False
        poses = self.window.ending_at(stamp)
        if not poses:
            return Obstacle("rest", "collecting a window of unbroken odometry")
        if motion := self.window.motion(poses):
            return Obstacle("rest", f"the aircraft is not at rest: it {motion}")
        tail = [pose for _, pose in poses[len(poses) // 2 :]]
        if tail.count(tail[0]) == len(tail) and self._imus.shaken(stamp - 2 * BLOCK, stamp):
            detail = "frozen: the odometry repeats one pose while the IMU shakes; restart VINS"
            return Obstacle("frozen", detail, Level.ERROR)
        self.resting = True
        return poses

    def wants_new(self, X_MB: Pose, now: int) -> bool:
        """Whether a healthy frame should give way to one at the place where the aircraft rests."""
        follows = (
            self._settings.latch.trigger == "auto"
            and self.arming.armed(now) is False
            and not self.arming.ever_armed
        )
        moved = math.hypot(*X_MB.p) > NEW_PLACE or abs(X_MB.R.yaw()) > NEW_HEADING
        return self.requested or (follows and moved)

    def attempt(
        self, rest: Sequence[StampedPose] | Obstacle, odometry_topic: str, lost: bool, now: int
    ) -> Latch | Obstacle:
        """`rest` is what `judge` returned."""
        if obstacle := self._missing_attitude(odometry_topic, now):
            return obstacle
        if isinstance(rest, Obstacle):
            return self._runaway() or rest
        if obstacle := self._forbidden(lost, now):
            return obstacle
        attitudes = []
        if self.attitude.topic:
            if self.attitude.stamp < rest[-1].stamp:
                rest = self.window.ending_at(self.attitude.stamp)
            if not rest or self.window.motion(rest):
                return Obstacle("attitude", "waiting for the attitude to catch up")
            matched = [attitude_at(self.attitudes, stamp) for stamp, _ in thinned(rest)]
            attitudes = [R for R in matched if R]
            if len(attitudes) < len(matched):
                return Obstacle("attitude", f"{self.attitude.topic} does not cover the rest yet")
        return make_latch(thinned(rest), attitudes, self._imus, self._rig, self._settings)

    def _missing_attitude(self, odometry_topic: str, now: int) -> Obstacle | None:
        port, pose = self.attitude, self.window.poses.last
        if not port.topic or pose is None:
            return None
        if not port.heard_within(2 * MAX_ATTITUDE_GAP, now):
            return Obstacle("attitude topic", port.silence(now))
        if abs(port.stamp - pose.stamp) > UNRELATED:
            advice = "synchronise them, or set vins.time_offset or autopilot.stamps"
            problem = clock_problem(port, odometry_topic, pose.stamp, advice)
            return Obstacle("clocks", problem, Level.ERROR)
        return None

    def _forbidden(self, lost: bool, now: int) -> Obstacle | None:
        port, armed = self.arming.input, self.arming.armed(now)
        if armed:
            return Obstacle("armed", "the aircraft is armed; the origin is set only while disarmed")
        if port.topic and armed is None:
            reason = port.silence(now) if not port.heard_within(SECOND, now) else "not connected"
            return Obstacle("armed topic", f"not known to be disarmed: {reason}")
        automatic = armed is False if lost else self._settings.latch.trigger == "auto"
        if not (self.requested or automatic):
            return Obstacle("service", "at rest; call mission/relatch")
        return None

    def _runaway(self) -> Obstacle | None:
        last = self.window.poses.last
        poses = self.window.ending_at(last.stamp) if last else ()
        if len(poses) < 3 or (size := acceleration(poses)) < RUNAWAY_ACCELERATION:
            return None
        # A single jump accelerates one half of the window; a runaway, both.
        halves = poses[: len(poses) // 2 + 1], poses[len(poses) // 2 :]
        if not all(len(half) >= 3 and 0.5 < acceleration(half) / size < 2 for half in halves):
            return None
        # A multirotor that really accelerates reads steady force too, but not straight up.
        (start, X_WB), end = poses[0], poses[-1].stamp
        up_B = (attitude_at(self.attitudes, start) or X_WB.R).inverse().apply(UP)
        if not any(source.at_rest(start, end, up_B, size / 3) for source in self._imus.sources):
            return None
        detail = f"runaway: VINS accelerates at {size:.1f} m/s² while the IMU rests; restart VINS"
        return Obstacle("runaway", detail, Level.ERROR)

"""Loop closure as in REP 105: M stays smooth, and its parent frame P carries the correction."""

import math
from collections import deque

from ...clocks import TopicClock
from ...geometry import Pose
from ...geometry.vector import norm
from ...ports import StampedInput
from ...samples import SECOND, Odometry, StampedPose, nanoseconds
from ...settings import Rig
from ..chain import Chain
from ..history import History, pose_at
from ..sensing.sensors import Sensors

# Two streams are compared over a stretch in which the aircraft moves or turns by this much.
STRETCH, STRETCH_ANGLE = 0.5, math.radians(20)  # m, rad
# Over one stretch, the same body's two motions agree to within these, unless a loop closes.
MAX_MISFIT, MAX_ANGLE_MISFIT = 0.03, math.radians(2)  # m, rad
# Loops close now and then. Another body misfits stretch after stretch.
MAX_MISFITS = 4
# After a restart of the odometry, the corrected stream may follow within this time.
RESTART_TIME = 3 * SECOND
MAX_WORLDS = 8


class LoopClosure:
    """K is the corrected stream's world. It is placed in P by the first poses that match."""

    def __init__(self, chain: Chain, rig: Rig, sensors: Sensors) -> None:
        settings = chain.settings
        self._X_SB, self._max_step = rig.X_SB, settings.guard.max_step
        self.input = StampedInput(
            "vins.corrected_topic",
            settings.vins.corrected_topic,
            Odometry,
            self._on_corrected,
            urgent=False,
            clock=TopicClock(sensors.clock),
            time_offset=nanoseconds(rig.time_offset),
        )
        chain.add_input(self.input)
        self._ours: History[StampedPose] = History()
        self._unmatched: deque[StampedPose] = deque(maxlen=100)
        self._misfits = 0.0
        self._other_body = False
        self.begin_frame(Pose())

    def begin_frame(self, X_PM: Pose) -> None:
        self.X_PM = X_PM
        self._worlds: deque[Pose] = deque(maxlen=MAX_WORLDS)
        """`X_PK` for each world that the stream has used. A loop may take it back to an old one."""
        self._stretch_start: tuple[Pose, Pose] | None = None
        self._restart_until = self._matched = 0
        self._X_OW: Pose | None = None
        self._ours.clear()

    def _on_corrected(self, corrected: Odometry, now: int) -> None:
        self._unmatched.append(StampedPose(corrected.stamp, corrected.pose @ self._X_SB))

    def update(self, stamp: int, X_MB: Pose, X_OW: Pose) -> Pose | None:
        """Takes each pose that is published. Returns `X_PM`, if loop closure is asked for."""
        if not self.input.topic:
            return None
        if self._X_OW not in (None, X_OW):
            # The odometry has been bridged into a new world.
            self._restart_until, self._stretch_start = stamp + RESTART_TIME, None
            self._ours.clear()
        self._X_OW = X_OW
        self._ours.add(StampedPose(stamp, X_MB))
        self._matched = self._matched or stamp
        while self._unmatched and self._unmatched[0].stamp <= stamp:
            then, X_KB = self._unmatched.popleft()
            if X_MB_then := pose_at(self._ours, then):
                self._matched = stamp
                self._compare_motion(X_MB_then, X_KB)
                if not self._other_body:
                    self._correct(then, X_MB_then, X_KB)
        return self.X_PM

    def _correct(self, stamp: int, X_MB: Pose, X_KB: Pose) -> None:
        X_PB = self.X_PM @ X_MB

        def step(X_PK: Pose) -> float:
            p, R = X_PK @ X_KB
            # An angle counts as the distance that it makes one metre away.
            return math.dist(p, X_PB.p) + R.angle_to(X_PB.R)

        X_PK = min(self._worlds, key=step, default=None)
        if X_PK is None or (stamp < self._restart_until and step(X_PK) > self._max_step / 2):
            self._worlds.append(X_PB @ X_KB.inverse())
            self._restart_until = 0
        else:
            self.X_PM = X_PK @ X_KB @ X_MB.inverse()

    def _compare_motion(self, X_MB: Pose, X_KB: Pose) -> None:
        start_M, start_K = self._stretch_start = self._stretch_start or (X_MB, X_KB)
        ours, theirs = start_M.inverse() @ X_MB, start_K.inverse() @ X_KB
        if all(norm(p) < STRETCH and R.angle() < STRETCH_ANGLE for p, R in (ours, theirs)):
            return
        self._stretch_start = X_MB, X_KB
        fits = (
            math.dist(ours.p, theirs.p) < MAX_MISFIT
            and ours.R.angle_to(theirs.R) < MAX_ANGLE_MISFIT
        )
        self._misfits = min(max(self._misfits + (-0.25 if fits else 1), 0), 2 * MAX_MISFITS)
        if self._misfits >= MAX_MISFITS:
            self._other_body, self.X_PM = True, Pose()
        elif self._other_body and not self._misfits:
            self._other_body = False

    def warning(self, now: int) -> str:
        port, last = self.input, self._ours.last
        if self._other_body:
            return (
                f"no loop closure: {port.topic} does not move as the same body as vins.topic does; "
                "check vins.corrected_topic"
            )
        if last is None or last.stamp - self._matched < RESTART_TIME:
            return ""
        if port.heard_within(SECOND, now):
            return f"no loop closure: the stamps on {port.topic} do not match the odometry's"
        return f"no loop closure: {port.silence(now)}"

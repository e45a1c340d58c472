"""Where the mission frame M and the autopilot's frame L stand in the estimator's frame O."""

import math
from typing import NamedTuple

from ...geometry import Pose, Rotation, Vector
from ...geometry.conventions import level_fit
from ...geometry.vector import ZERO, lerp
from ...samples import SECOND
from ...settings.mission import Origin
from .levelling import Latch

# The share of each measurement of L that is taken, five times a second. It smooths GPS noise.
MEASUREMENT_GAIN = 0.2
# A larger difference is a reset of the autopilot's estimate, and is taken whole.
RESET_DISTANCE, RESET_ANGLE = 1.0, math.radians(10)  # m, rad


class MissionFrameInfo(NamedTuple):
    """`heading` is the compass angle of M's x axis. `X_MH` is where the aircraft was latched."""

    frame_count: int = 0
    """Changes when, and only when, mission coordinates change their meaning."""
    latched: int = 0
    heading: float | None = None
    X_MH: Pose = Pose()


class LocalFrame(NamedTuple):
    """`reset_count` changes when the fed poses may step. `p_LB` is the last of them."""

    reset_count: int = 0
    north_known: bool = False
    p_LB: Vector = ZERO


class FrameState(NamedTuple):
    """All that `Frames` holds, for a later process. `kept` is M's anchor and its `X_MO`."""

    mission: MissionFrameInfo
    local: LocalFrame
    anchor: int = 0
    kept: tuple[int, Pose] | None = None
    X_LO: Pose | None = None


class Frames:
    """Each frame holds for the worlds of one anchor. `X_MO` is None while M is not in force."""

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self.restore(FrameState(MissionFrameInfo(), LocalFrame()))

    def state(self) -> FrameState:
        return FrameState(self.mission, self.local, self._anchor, self._kept, self.X_LO)

    def restore(self, state: FrameState) -> None:
        """M comes into force with the first pose of its anchor."""
        self.mission, self.local, self._anchor, self._kept, self.X_LO = state
        self.X_MO: Pose | None = None
        self.X_ML: Pose | None = None
        self.hold: Pose | None = None
        """`X_LB` where the feed came back without M. Set-points in M are answered with it."""

    def enter(self, anchor: int, X_OB: Pose) -> None:
        """Takes each pose, before it is published."""
        at_home = self._kept is not None and self._kept[0] == anchor
        if anchor != self._anchor and not at_home:
            # The coast is the last word on where the aircraft is, unless the autopilot has one.
            if self.X_LO:
                self.note_fed(self.X_LO.apply(X_OB.p))
            self.X_MO = self.X_ML = self.X_LO = self.hold = None
        self._anchor = anchor
        if self._kept and at_home and not self.X_MO:
            self.X_MO, self.hold = self._kept[1], None
            self._link()
        elif self.X_LO and self.mission.frame_count and not (self.X_MO or self.hold):
            self.hold = self.X_LO @ X_OB

    def suspend(self) -> None:
        """M is out of force until a pose of its anchor comes."""
        self.X_MO = self.X_ML = None

    def give_up(self, local_too: bool = False) -> None:
        self.suspend()
        self._kept = None
        if local_too:
            self.X_LO = self.hold = None

    def begin_mission(self, latch: Latch, X_OW: Pose, stamp: int) -> Pose:
        """Returns `X_MO`."""
        X_HO = latch.X_HW @ X_OW.inverse()
        yaw = self._origin.yaw(latch.heading)
        X_MH = Pose(self._origin.xyz or ZERO, Rotation.from_yaw(yaw))
        heading = None if latch.heading is None else (latch.heading + yaw) % math.tau
        self.mission = MissionFrameInfo(self.mission.frame_count + 1, stamp, heading, X_MH)
        self.X_MO, self.hold = X_MH @ X_HO, None
        self._kept = self._anchor, self.X_MO
        if self.X_LO:
            # The odometry's world may have tilted since L began. L stays level, and the aircraft
            # keeps its place and heading in it.
            p_LH, R_LH = self.X_LO @ X_HO.inverse()
            self.X_LO = Pose(p_LH, Rotation.from_yaw(R_LH.turn_about_z())) @ X_HO
        self._link()
        return self.X_MO

    def begin_local(
        self, X_FO: Pose, X_OB: Pose, p_LB: Vector | None, R_LB: Rotation | None, now: int
    ) -> None:
        """F is any level frame. What the autopilot does not tell of its pose is None."""
        X_FB = X_FO @ X_OB
        X_LF = level_fit(X_FB, Pose(p_LB or self.local.p_LB, R_LB or X_FB.R))
        self.X_LO = X_LF @ X_FO
        # Starting from the clock makes the count differ from that of a run that left no state.
        count = self.local.reset_count + 1 if self.local.reset_count else now // SECOND
        self.local = self.local._replace(reset_count=count, north_known=R_LB is not None)
        self.hold = self.X_LO @ X_OB if self.mission.frame_count and not self.X_MO else None
        self._link()

    def note_fed(self, p_LB: Vector) -> None:
        self.local = LocalFrame(self.local.reset_count, self.local.north_known, p_LB)

    def measure_local(self, X_MB: Pose, X_LB: Pose) -> None:
        """An autopilot that we do not feed drifts against us, so L is measured all the time."""
        if self.X_ML:
            p, R = self.X_ML @ X_LB
            turn = (X_MB.R @ R.inverse()).turn_about_z()
            if math.dist(p, X_MB.p) < RESET_DISTANCE and abs(turn) < RESET_ANGLE:
                R_turn = Rotation.from_yaw(MEASUREMENT_GAIN * turn)
                X_MB = Pose(lerp(p, X_MB.p, MEASUREMENT_GAIN), R_turn @ R)
        self.X_ML = level_fit(X_LB, X_MB)

    def _link(self) -> None:
        self.X_ML = self.X_MO @ self.X_LO.inverse() if self.X_MO and self.X_LO else None

"""Where the mission frame M and the autopilot's frame L stand in the monitor's frame O."""

import math
from typing import NamedTuple

from ...geometry import Pose, Rotation, Vector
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
    """All that `Frames` holds, for a later process."""

    mission: MissionFrameInfo
    local: LocalFrame
    X_MO: Pose | None = None
    X_LO: Pose | None = None
    X_ML: Pose | None = None


class Frames:
    """`X_MO` and `X_LO` are lost with O. `X_ML` is not, so set-points keep their meaning."""

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self.hold: Pose | None = None
        """`X_LB` where the feed came back without M. Set-points in M are answered with it."""
        self.restore(FrameState(MissionFrameInfo(), LocalFrame()))

    def state(self) -> FrameState:
        return FrameState(self.mission, self.local, self.X_MO, self.X_LO, self.X_ML)

    def restore(self, state: FrameState) -> None:
        self.mission, self.local = state.mission, state.local
        self.X_MO, self.X_LO, self.X_ML = state.X_MO, state.X_LO, state.X_ML

    def begin_mission(self, latch: Latch, X_OW: Pose, stamp: int) -> Pose:
        """Returns `X_MO`."""
        X_HO = latch.X_HW @ X_OW.inverse()
        yaw = self._origin.yaw(latch.heading)
        X_MH = Pose(self._origin.xyz or ZERO, Rotation.from_yaw(yaw))
        heading = None if latch.heading is None else (latch.heading + yaw) % math.tau
        self.mission = MissionFrameInfo(self.mission.frame_count + 1, stamp, heading, X_MH)
        self.X_MO = X_MH @ X_HO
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
        X_LF = _level_fit(X_FB, Pose(p_LB or self.local.p_LB, R_LB or X_FB.R))
        self.X_LO = X_LF @ X_FO
        # Starting from the clock makes the count differ from that of a run that left no state.
        count = self.local.reset_count + 1 if self.local.reset_count else now // SECOND
        self.local = self.local._replace(reset_count=count, north_known=R_LB is not None)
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
        self.X_ML = _level_fit(X_LB, X_MB)

    def lose(self) -> None:
        self.X_MO = self.X_LO = None

    def _link(self) -> None:
        self.X_ML = self.X_MO @ self.X_LO.inverse() if self.X_MO and self.X_LO else None


def _level_fit(X_FB: Pose, X_GB: Pose) -> Pose:
    """`X_GF`, for two level frames, from the aircraft's pose in each."""
    R_GF = Rotation.from_yaw((X_GB.R @ X_FB.R.inverse()).turn_about_z())
    return Pose(X_GB.p, R_GF) @ Pose(X_FB.p).inverse()

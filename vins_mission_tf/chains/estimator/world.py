"""How an odometry's poses are placed in the filter's frame O, which no jump or restart moves."""

import math
from typing import NamedTuple

from ...geometry import Pose, Rotation
from ...geometry.vector import sub
from .model import MAX_ANGLE_STEP, MIN_TREMOR


class World(NamedTuple):
    """One run of an odometry between two jumps. S is whatever it gives the pose of."""

    X_OW: Pose
    X_SB: Pose
    R_WW: Rotation | None = None
    """Turns the attitude alone, after an estimator has reset its yaw."""
    position_variance: float = 0.0
    heading_variance: float = 0.0
    """What the joins up to this world have added."""
    anchor: int = 0
    """Worlds with one anchor are joined well enough to share a mission frame."""

    def place(self, X_WS: Pose) -> Pose:
        """`X_OB`."""
        if self.R_WW:
            X_WS = Pose(X_WS.p, self.R_WW @ X_WS.R)
        return self.X_OW @ (X_WS @ self.X_SB)

    def joined(self, X_WS: Pose, X_OB: Pose, level: bool, turned: bool) -> "World":
        """A new world, in which that pose is `X_OB`. A level one is turned only about z."""
        p_WB, R_WB = self._replace(X_OW=Pose()).place(X_WS)
        R_OW = X_OB.R @ R_WB.inverse() if turned else self.X_OW.R
        if level and turned:
            R_OW = Rotation.from_yaw(R_OW.turn_about_z())
        return self._replace(X_OW=Pose(sub(X_OB.p, R_OW.apply(p_WB)), R_OW))

    def is_levelled_anew(self, before: "World") -> bool:
        """Whether its attitudes owe their tilt to a join, and so tell nothing about up."""
        R = self.X_OW.R @ before.X_OW.R.inverse()
        return self.X_SB != before.X_SB or R.tilt() > MIN_TREMOR

    def adrift(self, anchor: int) -> "World":
        """The same, but too loosely joined to the worlds before it to share their frames."""
        return self._replace(position_variance=0.0, heading_variance=0.0, anchor=anchor)

    def refitted(self, X_WS: Pose, R_OB: Rotation) -> list["World"]:
        """New bodies, whose attitude is `R_OB` at that pose: swapped markers, or a yaw reset."""
        R_WS = self.X_OW.R.inverse() @ R_OB @ self.X_SB.R.inverse()
        bodies = [self._replace(X_SB=Pose(R=X_WS.R.inverse() @ R_WS) @ self.X_SB, R_WW=None)]
        R_WW = R_WS @ X_WS.R.inverse()
        if (self.X_OW.R @ R_WW @ self.X_OW.R.inverse()).tilt() < MAX_ANGLE_STEP:
            bodies.append(self._replace(R_WW=R_WW))
        return bodies

    def describe_change(self, before: "World", X_WS: Pose) -> str:
        (p, R), X_OB = before.place(X_WS), self.place(X_WS)
        return f"{math.dist(p, X_OB.p):.2f} m and {math.degrees(R.angle_to(X_OB.R)):.0f}°"

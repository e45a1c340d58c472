"""Rotations, poses and axis conventions. `R_XY` takes Y coordinates to X coordinates."""

from .pose import Pose
from .rotation import Rotation
from .vector import Array, Vector

__all__ = ["Array", "Pose", "Rotation", "Vector"]

"""A pose that stays in a box and moves at a limited speed."""

import math
from typing import NamedTuple

from ...geometry import Pose, Rotation, Vector
from ...geometry.rotation import slerp
from ...geometry.vector import add, lerp, vector


class Box(NamedTuple):
    low: Vector
    high: Vector

    def nearest(self, p: Vector) -> Vector:
        """The point of the box that is nearest to `p`."""
        return vector(map(min, map(max, p, self.low), self.high))


class Speed(NamedTuple):
    """In m/s and rad/s. Infinity is no limit."""

    linear: float
    angular: float


class Target:
    """`pose` moves straight towards a goal. Both are in the box, so all of the way is too."""

    def __init__(self, pose: Pose, box: Box) -> None:
        self._box = box
        self.pose = self._goal = pose

    @property
    def arrived(self) -> bool:
        return self.pose == self._goal

    def restart_at(self, pose: Pose) -> None:
        self.set_goal(pose)
        self.pose = self._goal

    def set_goal(self, goal: Pose) -> None:
        self._goal = Pose(self._box.nearest(goal.p), goal.R)

    def move_goal(self, step: Vector, turn: Rotation) -> None:
        """Motion beyond a wall is dropped, so the goal leaves the wall as soon as the hand does."""
        p, R = self._goal
        self.set_goal(Pose(add(p, step), Rotation.from_xyzw(*turn @ R)))

    def advance(self, seconds: float, speed: Speed) -> None:
        (p, R), (p_goal, R_goal) = self.pose, self._goal
        along = _fraction(math.dist(p, p_goal), speed.linear, seconds)
        around = _fraction(R.angle_to(R_goal), speed.angular, seconds)
        self.pose = Pose(
            lerp(p, p_goal, along) if along < 1 else p_goal,
            slerp(R, R_goal, around) if around < 1 else R_goal,
        )


def _fraction(distance: float, speed: float, seconds: float) -> float:
    """How much of the distance can be covered in this time."""
    return 1.0 if distance / speed <= seconds else speed * seconds / distance

"""The whole flight as a path of bounded length."""

import math
from collections.abc import Sequence

from ...ports import Output
from ...samples import SECOND, StampedPose
from ..chain import Every

MAX_POSES = 500
FIRST_SPACING = 0.05  # m between poses; it grows as the path does


class Trail:
    def __init__(self, output: Output[Sequence[StampedPose]]) -> None:
        self._output = output
        self._timer = Every(SECOND)
        self.clear()

    def clear(self) -> None:
        self._poses: list[StampedPose] = []
        self._spacing = FIRST_SPACING

    def add(self, pose: StampedPose) -> None:
        poses = self._poses
        if not poses or math.dist(pose.pose.p, poses[-1].pose.p) >= self._spacing:
            poses.append(pose)
            if len(poses) >= MAX_POSES:
                del poses[1::2]
                self._spacing *= 1.5

    def publish(self, now: int) -> None:
        if self._poses and self._timer.due(now) and self._output.wanted():
            self._output.send(self._poses)

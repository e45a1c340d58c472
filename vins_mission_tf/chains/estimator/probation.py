"""A time in which the odometry is followed again, but is not published yet."""

from typing import NamedTuple

from ...geometry import Pose
from .model import PROBATION
from .recovery import Comeback


class Probation(NamedTuple):
    """`X_OW` is as it was before, so that the comeback can be undone."""

    start: int
    length: int
    X_OW: Pose
    comeback: Comeback

    def is_over(self, stamp: int, near_alarm: bool) -> bool:
        """It is extended once, if the test ratio is high."""
        return not self.length or stamp - self.start >= self.length + PROBATION * near_alarm

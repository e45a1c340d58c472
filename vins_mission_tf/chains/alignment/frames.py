"""Where the mission frame M stands in the monitor's frame O, and how often it has been made."""

from ...geometry import Pose
from .latch import Latch


class Frames:
    def __init__(self) -> None:
        self.X_MO: Pose | None = None
        self.latch: Latch | None = None
        self.count = 0
        """Changes when, and only when, mission coordinates change their meaning."""

    def begin_mission(self, latch: Latch, X_OW: Pose) -> None:
        self.X_MO, self.latch = latch.X_MW @ X_OW.inverse(), latch
        self.count += 1

    def lose(self) -> None:
        self.X_MO = None

"""The autopilot's own estimate of the aircraft in L."""

from ...geometry import Pose
from ...samples import SECOND, AutopilotPose
from ...settings import Settings
from ..history import History, pose_at
from ..sensing.autopilot_input import autopilot_input
from ..sensing.sensors import Sensors


class LocalPoses:
    def __init__(self, settings: Settings, topic: str, sensors: Sensors) -> None:
        self._poses: History[AutopilotPose] = History()
        self.input = autopilot_input(
            settings, "autopilot.pose_topic", topic, AutopilotPose, self._on_pose, {}, sensors.clock
        )

    def _on_pose(self, pose: AutopilotPose, now: int) -> None:
        self._poses.add(pose)

    @property
    def newest(self) -> int:
        return self._poses.last.stamp if self._poses.last else 0

    def at(self, stamp: int) -> Pose | None:
        """`X_LB`, interpolated."""
        return pose_at(self._poses, stamp)

    def near(self, stamp: int) -> Pose | None:
        """The same, or the newest pose if the stream has not quite reached `stamp`."""
        last = self._poses.last
        return self.at(stamp) or (
            last.pose if last and 0 < stamp - last.stamp < SECOND // 2 else None
        )

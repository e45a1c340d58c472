"""The autopilot's own estimate of the aircraft in L."""

from collections.abc import Callable

from ...geometry import Pose, Vector
from ...geometry.vector import norm, sub
from ...samples import SECOND, AutopilotPose
from ...settings import Settings
from ..history import History, pose_at
from ..sensing.autopilot_input import autopilot_input
from ..sensing.sensors import Sensors

# An estimator's corrections are smaller than this. A larger step is a reset of its position.
JUMP = 1.0  # m
MAX_ACCELERATION = 10.0  # m/s²
MAX_AGE = SECOND // 2


class LocalPoses:
    """`on_jump` takes the step, the position after it, and the time."""

    def __init__(
        self,
        settings: Settings,
        topic: str,
        sensors: Sensors,
        on_jump: Callable[[Vector, Vector, int], None],
    ) -> None:
        self._poses: History[AutopilotPose] = History()
        self._on_jump = on_jump
        self.input = autopilot_input(
            settings, "autopilot.pose_topic", topic, AutopilotPose, self._on_pose, {}, sensors.clock
        )
        self._speed = settings.guard.max_speed
        self.astray = 0.0
        """The metres by which it jumped away from the feed, until it has come back."""

    def _on_pose(self, pose: AutopilotPose, now: int) -> None:
        last = self._poses.last
        self._poses.add(pose)
        if last is None or pose.stamp - last.stamp > MAX_AGE:
            return
        # Stamps that were taken on arrival may lie much closer than the samples did.
        span_s = max(pose.stamp - last.stamp, self.input.period, 1) / SECOND
        step = sub(pose.pose.p, last.pose.p)
        reach = (self._speed + MAX_ACCELERATION * span_s) * span_s
        self._speed = norm(step) / span_s
        if norm(step) > reach + JUMP:
            self._poses.clear()
            self._poses.add(pose)
            self._on_jump(step, pose.pose.p, now)

    @property
    def newest(self) -> int:
        return self._poses.last.stamp if self._poses.last else 0

    def present(self, now: int) -> Pose | None:
        last = self._poses.last
        return last.pose if last and self.input.heard_within(MAX_AGE, now) else None

    def at(self, stamp: int) -> Pose | None:
        """`X_LB`, interpolated."""
        return pose_at(self._poses, stamp)

    def near(self, stamp: int) -> Pose | None:
        """The same, or the newest pose if the stream has not quite reached `stamp`."""
        last = self._poses.last
        return self.at(stamp) or (last.pose if last and 0 < stamp - last.stamp < MAX_AGE else None)

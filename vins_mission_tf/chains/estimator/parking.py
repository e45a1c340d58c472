"""Where the aircraft stands while its sensors show no movement. No coast is as accurate."""

from ...geometry import Pose
from ...samples import SECOND, StampedPose
from ..sensing.sensors import Sensors


class Parking:
    def __init__(self, sensors: Sensors) -> None:
        self._sensors = sensors
        self._place: StampedPose | None = None

    def note(self, pose: StampedPose, resting: bool, now: int) -> None:
        """Takes a trusted pose. A place that is certain is kept, however the odometry drifts."""
        if self.certain(now):
            return
        still = self._motors_off(now) and self._sensors.still_since(pose.stamp - SECOND, now)
        self._place = pose if resting or still else None

    def place(self, now: int) -> Pose | None:
        """Where the aircraft last rested, if nothing has moved since."""
        if self._place and not self._sensors.still_since(self._place.stamp, now):
            self._place = None
        return self._place.pose if self._place else None

    def certain(self, now: int) -> Pose | None:
        """The same, but only while it is disarmed and an IMU is quiet."""
        return self.place(now) if self._place and self._motors_off(now) else None

    def _motors_off(self, now: int) -> bool:
        quiet = any(imu.works(now) and imu.quiet for imu in self._sensors.imus)
        return quiet and self._sensors.arming.armed(now) is False

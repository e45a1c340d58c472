"""Where the aircraft stands while it is parked. No coast is as accurate."""

from ...events import EventKind
from ...geometry import Pose
from ...geometry.vector import ZERO, norm, scale, sub
from ...samples import SECOND
from ..sensing.activity import Activity
from .bank import Alarm, Observation
from .model import MAX_DRIFT, MIN_JITTER, MIN_TREMOR
from .predictor import UNKNOWN, Motion, Reference

# How much a parked aircraft still moves, in m/s.
STANDSTILL = 0.005


class Parking:
    def __init__(self, activity: Activity) -> None:
        self._activity = activity
        self._place: Observation | None = None

    def note(self, pose: Observation, now: int) -> None:
        """Takes a trusted pose. While the autopilot confirms the place, it is kept as it is."""
        if not (self.reference(now) and self._activity.landed(now)):
            self._place = pose if self._activity.resting else None

    def reference(self, now: int) -> Reference | None:
        if self._place and not self._activity.parked_since(self._place.stamp, now):
            self._place = None
        if self._place is None:
            return None
        return Reference(Motion(self._place.X_OB, ZERO, ZERO), MIN_JITTER, MIN_TREMOR, STANDSTILL)

    def standstill(self, stamp: int, now: int) -> Reference | None:
        """That it stands, wherever that is. A deck may move, so this is only to clear a fault."""
        activity = self._activity
        if not (activity.landed(now) and activity.parked_since(stamp - SECOND, now)):
            return None
        return Reference(Motion(Pose(), ZERO, ZERO), UNKNOWN, UNKNOWN, STANDSTILL)

    def drift(self, pose: Observation, now: int) -> Alarm | None:
        """It takes the autopilot's word and an IMU to be this sure."""
        if self._place is None or norm(miss := sub(pose.X_OB.p, self._place.X_OB.p)) < MAX_DRIFT:
            return None
        if not (self._activity.landed(now) and self._activity.has_imu(now) and self.reference(now)):
            return None
        detail = "it drifts while the aircraft is parked, or the pad moves"
        last_second = scale(miss, SECOND / max(pose.stamp - self._place.stamp, SECOND))
        return Alarm(EventKind.DRIFT, detail, pose.stamp - SECOND, last_second)

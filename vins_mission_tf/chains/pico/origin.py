"""Moves the origin from the headset's own: to the head, and down to the floor."""

from ...geometry import Pose, Rotation
from ...vr_samples import SINGLE, pose_of
from .devices import Devices
from .events import Report, VrEvent

MIN_HEAD_HEIGHT = 0.5  # m above a controller that lies on the floor, even for one who kneels


class Origin:
    """`X_OP` is the headset's own origin P in ours, or None while they are the same."""

    def __init__(self, devices: Devices, report: Report) -> None:
        self._head, *self._hands = (devices.by_name[name].tracking for name in SINGLE)
        self._report = report
        self._X_PC = Pose()  # the level frame at the head, at the last recentre
        self._floor: float | None = None
        self.X_OP: Pose | None = None

    def recentre(self, now: int) -> tuple[bool, str]:
        if self._head.fault or not self._head.last_good:
            return False, "refused: the head is not tracked"
        p, R = pose_of(self._head.last_good)
        self._X_PC = Pose(p, Rotation.from_yaw(R.yaw()))
        place = "at" if self._floor is None else "on the floor below"
        self._move(now, VrEvent.RECENTRE, f"the origin is now {place} the head")
        return True, "recentred"

    def floor(self, now: int) -> tuple[bool, str]:
        # A lost controller counts, or the one in the hand would be taken for the floor.
        seen = [hand for hand in self._hands if hand.last_good]
        lowest = min(seen, key=lambda hand: hand.last_good[2], default=None)
        if lowest is None or lowest.fault:
            return False, "refused: the lower controller is not tracked; nudge it and look at it"
        floor = lowest.last_good[2]
        if self._head.last_good and self._head.last_good[2] - floor < MIN_HEAD_HEIGHT:
            return False, f"refused: no controller lies {MIN_HEAD_HEIGHT} m below the head"
        self._floor = floor
        self._move(now, VrEvent.FLOOR, text := f"the floor is now at {lowest.name}")
        return True, text

    def _move(self, now: int, event: VrEvent, text: str) -> None:
        (x, y, z), R = self._X_PC
        self.X_OP = Pose((x, y, z if self._floor is None else self._floor), R).inverse()
        self._report(now, event, text)

"""The last few seconds of a stream, by stamp."""

from bisect import bisect_left, bisect_right
from typing import Generic

from ..geometry import Pose, Rotation
from ..geometry.rotation import slerp
from ..geometry.vector import lerp
from ..ports import T
from ..samples import SECOND, Attitude, AutopilotPose, StampedPose

SPAN = 5 * SECOND
MAX_ATTITUDE_GAP = SECOND // 2


class History(Generic[T]):
    """Keeps at least `span`, and starts anew when the stamps step back."""

    def __init__(self, span: int = SPAN) -> None:
        self._span, self._next_trim = span, 0
        self._stamps: list[int] = []
        self._items: list[T] = []
        self.last: T | None = None

    def add(self, item: T) -> None:
        stamps, stamp = self._stamps, item.stamp
        if stamps and stamp <= stamps[-1]:
            self.clear()
        if stamp >= self._next_trim:
            old = bisect_left(stamps, stamp - self._span)
            del stamps[:old], self._items[:old]
            self._next_trim = stamp + SECOND // 4
        stamps.append(stamp)
        self._items.append(item)
        self.last = item

    def replace_last(self, item: T) -> None:
        self._items[-1] = self.last = item

    def forget_after(self, stamp: int) -> None:
        kept = bisect_right(self._stamps, stamp)
        del self._stamps[kept:], self._items[kept:]
        self.last = self._items[-1] if kept else None

    def clear(self) -> None:
        self._stamps.clear()
        self._items.clear()
        self.last, self._next_trim = None, 0

    def before(self, stamp: int) -> T | None:
        """The newest item at or before `stamp`."""
        index = bisect_right(self._stamps, stamp)
        return self._items[index - 1] if index else None

    def after(self, stamp: int) -> T | None:
        """The oldest item at or after `stamp`."""
        index = bisect_left(self._stamps, stamp)
        return self._items[index] if index < len(self._items) else None

    def between(self, start: int, end: int) -> list[T]:
        return self._items[bisect_left(self._stamps, start) : bisect_right(self._stamps, end)]


def attitude_near(attitudes: History[Attitude], stamp: int) -> Rotation | None:
    """At the edge of a gap, the nearest sample serves."""
    near = attitudes.between(stamp - SECOND // 10, stamp + SECOND // 10)
    nearest = min(near, key=lambda attitude: abs(attitude.stamp - stamp), default=None)
    return attitude_at(attitudes, stamp) or (nearest.R_AB if nearest else None)


def attitude_at(attitudes: History[Attitude], stamp: int) -> Rotation | None:
    """Interpolated, never extrapolated."""
    a, b = attitudes.before(stamp), attitudes.after(stamp)
    if a is None or b is None or b.stamp - a.stamp > MAX_ATTITUDE_GAP:
        return None
    return a.R_AB if a is b else slerp(a.R_AB, b.R_AB, (stamp - a.stamp) / (b.stamp - a.stamp))


def pose_at(poses: History[StampedPose] | History[AutopilotPose], stamp: int) -> Pose | None:
    """Interpolated, never extrapolated."""
    a, b = poses.before(stamp), poses.after(stamp)
    if a is None or b is None or b.stamp - a.stamp > MAX_ATTITUDE_GAP:
        return None
    if a is b:
        return a.pose
    fraction = (stamp - a.stamp) / (b.stamp - a.stamp)
    return Pose(lerp(a.pose.p, b.pose.p, fraction), slerp(a.pose.R, b.pose.R, fraction))

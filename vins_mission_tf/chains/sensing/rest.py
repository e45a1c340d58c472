"""Tells rest from the odometry. IMU noise cannot tell the ground from a hover; position can."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise

from ...geometry import Rotation, Vector
from ...geometry.rotation import mean_rotation
from ...geometry.vector import mean, scale, sub
from ...samples import SECOND, StampedPose, nanoseconds
from ...settings.mission import Latch
from ..history import History
from .odometry import RESTART_GAP

# The position is smoothed by averaging it in this many parts of the window.
BLOCKS = 5
MAX_SAMPLES = 40
# How much further than the smoothed position a single noisy sample may lie.
NOISE_ALLOWANCE = 4.0
# On the ground with the propellers turning, the attitude stays within this of its mean.
MAX_SWAY = math.radians(0.4)
# The stamps of the odometry and the attitude may be this far apart. A latch in a turn takes that
# time's worth of the turn into the frame, which must stay under the angle.
TIMING_ERROR, MAX_TIMING_COST = 0.05, math.radians(0.3)  # s, rad
# An accelerometer takes this for 2° of tilt, and the mount would be blamed.
MAX_MEAN_ACCELERATION = 0.35  # m/s²


def thinned(poses: Sequence[StampedPose]) -> Sequence[StampedPose]:
    """Few enough that the cost of judging them does not depend on the odometry's rate."""
    return poses[:: -math.ceil(len(poses) / MAX_SAMPLES)][::-1]


def sway(rotations: Sequence[Rotation]) -> float:
    centre = mean_rotation(rotations)
    return max(map(centre.angle_to, rotations))


def haste(poses: Sequence[StampedPose]) -> str:
    """Why this motion is too quick for a latch, or "". Rocking averages out over the window."""
    first, last = poses[0], poses[-1]
    seconds = (last.stamp - first.stamp) / SECOND
    rate = first.pose.R.angle_to(last.pose.R) / seconds
    if rate * TIMING_ERROR > MAX_TIMING_COST:
        return f"turns at {math.degrees(rate):.0f}°/s"
    change = math.dist(_velocity(*poses[:2]), _velocity(*poses[-2:]))
    if change / seconds > MAX_MEAN_ACCELERATION:
        return f"accelerates at {change / seconds:.1f} m/s²"
    return ""


def _velocity(a: StampedPose, b: StampedPose) -> Vector:
    return scale(sub(b.pose.p, a.pose.p), SECOND / (b.stamp - a.stamp))


class RestWindow:
    """The aircraft's recent poses in W."""

    def __init__(self, settings: Latch, poses: History[StampedPose]) -> None:
        self.poses = poses
        self._length = nanoseconds(settings.window)
        self._max_drift = settings.max_drift

    @property
    def newest(self) -> int:
        return self.poses.last.stamp if self.poses.last else 0

    @staticmethod
    def too_slow(period: float) -> bool:
        """Whether poses with this period can never make an unbroken window."""
        return period > RESTART_GAP

    def ending_at(self, end: int, length: int = 0) -> Sequence[StampedPose]:
        """A whole, unbroken window that ends at or before `end`; else nothing."""
        last = self.poses.before(end)
        first = last and self.poses.before(last.stamp - (length or self._length) + SECOND // 1000)
        if not (first and last):
            return ()
        poses = self.poses.between(first.stamp, last.stamp)
        unbroken = all(b.stamp - a.stamp <= RESTART_GAP for a, b in pairwise(poses))
        return poses if unbroken else ()

    def motion(self, poses: Sequence[StampedPose]) -> str:
        """How the aircraft moves in this window, or "" if it rests."""
        limit = self._max_drift
        drift = math.dist(poses[0].pose.p, poses[-1].pose.p)
        if drift <= NOISE_ALLOWANCE * limit:
            points = [pose.p for _, pose in poses]
            count = min(BLOCKS, len(points))
            edges = [len(points) * block // count for block in range(count + 1)]
            blocks = [mean(points[a:b]) for a, b in pairwise(edges)]
            drift = max(math.dist(a, b) for a, b in combinations(blocks, 2))
        if drift > limit:
            return (
                f"moved {drift * 1000:.0f} mm in the last second (latch.max_drift is {limit:g} m)"
            )
        if (turned := sway([pose.R for _, pose in thinned(poses)])) > MAX_SWAY:
            return f"turned {math.degrees(turned):.1f}° in the last second"
        return ""

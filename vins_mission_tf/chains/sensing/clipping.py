"""Tells when an accelerometer or a gyro reads the end of its range, which no message states."""

import math
from collections.abc import Sequence

from ...geometry import Vector
from ...geometry.conventions import G

# The ranges that MEMS sensors are set to.
FORCE_RANGES = (4 * G, 8 * G, 16 * G)
RATE_RANGES = tuple(map(math.radians, (250, 500, 1000, 2000)))
# Below these no drone's sensor clips.
MIN_FORCE_RANGE = 1.9 * G  # m/s²
MIN_RATE_RANGE = 4.0  # rad/s
# A driver's calibration moves the end of the range by up to this share.
RANGE_TOLERANCE = 0.02


class ClipDetector:
    """Give it each reading that is longer than the smallest range."""

    def __init__(self, smallest: float, usual_ranges: Sequence[float]) -> None:
        self._usual_ranges = usual_ranges
        self._peak = smallest
        self._last: Vector = (0.0, 0.0, 0.0)
        self._pinned_at = 0.0

    def clips(self, reading: Vector) -> bool:
        """A clipped reading is the largest yet, and equals a usual range or repeats exactly."""
        last, self._last = self._last, reading
        axis = max(range(3), key=lambda index: abs(reading[index]))
        size = abs(reading[axis])
        self._peak = max(self._peak, size)
        # Some drivers repeat whole samples, so the other axes must have changed.
        if size == self._peak and reading[axis] == last[axis] and reading != last:
            self._pinned_at = size
        return size >= (1 - RANGE_TOLERANCE) * self._peak and any(
            math.isclose(size, end, rel_tol=RANGE_TOLERANCE)
            for end in (self._pinned_at, *self._usual_ranges)
        )

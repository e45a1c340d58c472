"""Keeps a bounded part of a long recording: its two ends, and the stretches with most turning."""

from array import array
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from ...geometry import Array
from ...samples import SECOND
from .. import quaternions as quat

EXCERPT_NS = 10 * SECOND
# Four minutes. More would not make a measurement better, since calibration errors then dominate.
MAX_EXCERPTS = 24
# The attitude is compared with itself this much later, so that noise does not count as turning.
TURN_SPAN_S = 0.3


@dataclass
class _Excerpt:
    rows: dict[Hashable, "array[float]"] = field(
        default_factory=lambda: defaultdict(lambda: array("d"))
    )
    turning: float = 0.0


class Excerpts:
    """Rows of numbers, by stream. A row begins with its stamp and its receipt time, in seconds."""

    def __init__(self, odometry: Hashable, attitude: Hashable) -> None:
        """The names of the two streams that decide which excerpts are worth keeping."""
        self._odometry, self._attitude = odometry, attitude
        self._kept = [_Excerpt()]
        self._widths: dict[Hashable, int] = {}
        self._end: int | None = None

    def add(self, stream: Hashable, now: int, row: tuple[float, ...]) -> None:
        if self._end is None:
            self._end = now + EXCERPT_NS
        elif now >= self._end:
            self._end = now + EXCERPT_NS
            self._begin_excerpt()
        self._widths[stream] = len(row)
        self._kept[-1].rows[stream].extend(row)

    def table(self, stream: Hashable) -> Array:
        return np.vstack([self._table(excerpt, stream) for excerpt in self._kept])

    def _table(self, excerpt: _Excerpt, stream: Hashable) -> Array:
        return np.array(excerpt.rows[stream]).reshape(-1, self._widths.get(stream, 2))

    def _begin_excerpt(self) -> None:
        # Without the odometry, an excerpt shows nothing about the rig.
        if self._kept[-1].rows[self._odometry]:
            self._kept[-1].turning = _turning(self._table(self._kept[-1], self._attitude))
        if len(self._kept) >= MAX_EXCERPTS:
            stillest = min(range(1, len(self._kept) - 1), key=lambda i: self._kept[i].turning)
            del self._kept[stillest]
        self._kept.append(_Excerpt())


def _turning(attitudes: Array) -> float:
    """The mean square turn about the second busiest axis. One axis alone cannot show a mount."""
    if not len(attitudes):
        return 0.0
    t, q = attitudes[:, 0], attitudes[:, 2:]
    later = np.minimum(np.searchsorted(t, t + TURN_SPAN_S), len(t) - 1)
    turns = quat.increments(q, q[later])
    return float(np.linalg.eigvalsh(turns.T @ turns / len(t))[1])

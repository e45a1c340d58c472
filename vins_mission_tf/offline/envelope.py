"""A long series in bounded memory, without losing its spikes."""

from collections.abc import Sequence

import numpy as np

from ..geometry import Array

BUCKETS = 700
MAX_GAPS = 1000
GAP = 0.3


class Envelope:
    """Keeps every row of a short series. Of a long one, those with a bucket's extremes."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = columns
        self.times: Array = np.empty(0)
        self.values: Array = np.empty((0, len(columns)))
        self.gaps: list[float] = []
        """The last time before each hole, where a line must break."""

    def extend(self, times: Array, values: Array, gap: float = GAP) -> None:
        joined = np.concatenate([self.times[-1:], times])
        self.gaps = (self.gaps + joined[:-1][np.diff(joined) > gap].tolist())[:MAX_GAPS]
        self.times = np.concatenate([self.times, times])
        self.values = np.concatenate([self.values, values])
        if len(self.times) > 3 * BUCKETS * len(self.columns):
            self._thin()

    def _thin(self) -> None:
        times, values = self.times, self.values
        # Summing the steps keeps the buckets in order where a clock steps back.
        elapsed = np.concatenate([[0.0], np.cumsum(np.abs(np.diff(times)))])
        buckets = (elapsed * (BUCKETS / max(elapsed[-1], 1e-9))).astype(int)
        _, starts, bucket_of = np.unique(buckets, return_index=True, return_inverse=True)
        keep = np.isin(times, self.gaps)
        keep[[0, -1]] = True
        for extreme in (np.minimum, np.maximum):
            for is_extreme in (values == extreme.reduceat(values, starts)[bucket_of]).T:
                rows = np.flatnonzero(is_extreme)
                keep[rows[np.diff(bucket_of[rows], prepend=-1) > 0]] = True
        self.times, self.values = times[keep], values[keep]

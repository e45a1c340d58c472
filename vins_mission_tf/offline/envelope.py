"""Thins a long series for plotting, in bounded memory and without losing its spikes."""

from collections.abc import Sequence

import numpy as np

from ..geometry import Array

BUCKETS = 700  # about one for each pixel of a plot
MAX_GAPS = 1000
MAX_STEP_S = 0.3  # a longer time between two rows is a hole


class Envelope:
    """Keeps a short series whole. Cuts a long one into buckets, and keeps each one's extremes."""

    def __init__(self, columns: Sequence[str], max_step_s: float = MAX_STEP_S) -> None:
        self.columns, self._max_step_s = columns, max_step_s
        self._waiting: list[tuple[float, ...]] = []
        self.times: Array = np.empty(0)
        self.values: Array = np.empty((0, len(columns)))
        self.gaps: list[float] = []
        """The last time before each hole, where a line must break."""

    def add(self, time: float, *values: float) -> None:
        """The row shows after the next `flush`."""
        self._waiting.append((time, *values))
        if len(self._waiting) > BUCKETS:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            rows, self._waiting = np.array(self._waiting), []
            self.extend(rows[:, 0], rows[:, 1:])

    def extend(self, times: Array, values: Array) -> None:
        joined = np.concatenate([self.times[-1:], times])
        holes = joined[:-1][np.diff(joined) > self._max_step_s]
        self.gaps = (self.gaps + holes.tolist())[:MAX_GAPS]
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

"""What each sensor saw over the same short spans of a recording."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from ...geometry import Array
from . import quaternions as quat
from .fit import OFFSET_RANGE, rough_offset
from .series import Series

# An autopilot's attitude drifts, so only short increments are compared.
SPAN, MAX_SPAN = 0.3, 0.55
MAX_SPANS = 3000
MIN_SPANS = 10

Repair = Callable[[Array], Array]
"""Undoes a publisher's mistake in rows of quaternions."""


class Evidence:
    """Spans start and end on odometry stamps. `offset` brings those to the attitude's clock."""

    def __init__(self, series: Mapping[str, Series]) -> None:
        odometry, attitude = series["vins"], series["attitude"]
        self._series = series
        self._attitudes = quat.continuous(attitude.values)
        t, self.offset = odometry.t, odometry.delay() - attitude.delay()
        first = np.flatnonzero(np.diff(np.floor(t * 10 + 0.5), prepend=-np.inf))
        last = np.minimum(np.searchsorted(t, t[first] + SPAN - 0.01), len(t) - 1)
        inside = (t[first] + self.offset - OFFSET_RANGE / 2 > attitude.t[0]) & (
            t[last] + self.offset + OFFSET_RANGE / 2 < attitude.t[-1]
        )
        length = t[last] - t[first]
        usable = np.flatnonzero(inside & (length >= SPAN - 0.01) & (length <= MAX_SPAN))
        self.enough = len(usable) >= MIN_SPANS
        q = odometry.values[:, 3:7]
        if len(usable) > MAX_SPANS:
            # Of a long recording, every so many; but the briskest turns say most, so those too.
            turns = np.linalg.norm(quat.increments(q[first[usable]], q[last[usable]]), axis=1)
            spread = usable[:: 2 * len(usable) // MAX_SPANS]
            usable = np.union1d(spread, usable[np.argsort(turns)[-MAX_SPANS // 4 :]])
        self._ends = t[first[usable]], t[last[usable]]
        self.R_WS = q[first[usable]], q[last[usable]]
        if self.enough:
            turns = quat.increments(*self.R_WS)
            self.offset = rough_offset(turns, lambda o: quat.increments(*self.R_AB(o)), self.offset)
        self.imus = {name: self._imu(imu) for name, imu in series.items() if name.endswith("_imu")}

    def R_AB(self, offset: float) -> tuple[Array, Array]:
        times = self._series["attitude"].t
        start, end = (
            quat.normalised(quat.interpolate(t + offset, times, self._attitudes))
            for t in self._ends
        )
        return start, end

    def _imu(self, imu: Series) -> tuple[NDArray[np.bool_], Array, Array]:
        """Which spans it covers, and its turn and mean force in those, in its own axes."""
        steps = np.diff(imu.t)[:, None] * (imu.values[1:] + imu.values[:-1]) / 2
        integral = np.vstack([np.zeros(6), np.cumsum(steps, axis=0)])
        start, end = (t + self.offset for t in self._ends)
        count = np.searchsorted(imu.t, end) - np.searchsorted(imu.t, start)
        covered = count >= 0.6 * (end - start) * imu.rate()
        change = quat.interpolate(end, imu.t, integral) - quat.interpolate(start, imu.t, integral)
        return covered, change[covered, :3], (change[:, 3:] / (end - start)[:, None])[covered]

"""What each sensor saw over the same short spans of a recording."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...geometry import Array
from .. import quaternions as quat
from .fit import OFFSET_RANGE_S, rough_offset
from .series import IMUS, Series, Source

# An autopilot's attitude drifts, so only short increments are compared.
SPAN_S, MAX_SPAN_S = 0.3, 0.55
MIN_SPANS = 10
# The attitude is not interpolated across a longer hole.
MAX_ATTITUDE_HOLE_S = 1.0
MIN_IMU_COVERAGE = 0.6  # of the samples that a span should hold


class ImuSpans(NamedTuple):
    """Which spans an IMU covers; and in those, its turn and its mean force.

    Both are in its own axes at the start of the span.
    """

    covered: NDArray[np.bool_]
    turns: Array
    forces: Array


class Evidence:
    """The recording cut into overlapping spans, each from one odometry stamp to a later one.

    `offset_s` is added to those stamps to reach the attitude's clock. If it is not given, the
    receipt times give a first guess, and the turns a better one.
    """

    def __init__(self, series: Mapping[Source, Series], offset_s: float | None = None) -> None:
        odometry, attitude = series[Source.ODOMETRY], series[Source.ATTITUDE]
        self.series = series
        self._attitudes = quat.continuous(attitude.values)
        self.offset_s = odometry.delay_s() - attitude.delay_s() if offset_s is None else offset_s
        t, first = odometry.t, odometry.every_tenth_second()
        last = np.minimum(np.searchsorted(t, t[first] + SPAN_S - 0.01), len(t) - 1)
        length, margin = t[last] - t[first], OFFSET_RANGE_S / 2
        usable = (length >= SPAN_S - 0.01) & (length <= MAX_SPAN_S)
        usable &= attitude.covers(
            t[first] + self.offset_s - margin, t[last] + self.offset_s + margin, MAX_ATTITUDE_HOLE_S
        )
        # A frozen odometry shows nothing about the rig. The rehearsal will name it.
        usable &= (odometry.values[first, :7] != odometry.values[last, :7]).any(axis=1)
        self.enough = usable.sum() >= MIN_SPANS
        q = odometry.values[:, 3:7]
        self._ends = t[first[usable]], t[last[usable]]
        self.R_WS = q[first[usable]], q[last[usable]]
        if self.enough and offset_s is None:
            turns = quat.increments(*self.R_WS)
            self.offset_s = rough_offset(
                turns, lambda o: quat.increments(*self.R_AB(o)), self.offset_s
            )
        self.imus = {name: self._imu(series[name]) for name in IMUS if name in series}

    def R_AB(self, offset_s: float) -> tuple[Array, Array]:
        """The attitude at the start and at the end of each span."""
        times = self.series[Source.ATTITUDE].t
        start, end = (
            quat.normalised(quat.interpolate(t + offset_s, times, self._attitudes))
            for t in self._ends
        )
        return start, end

    def _imu(self, imu: Series) -> ImuSpans:
        start, end = (t + self.offset_s for t in self._ends)
        count = np.searchsorted(imu.t, end) - np.searchsorted(imu.t, start)
        covered = count >= MIN_IMU_COVERAGE * (end - start) * imu.rate_hz()
        start, end = start[covered], end[covered]
        # G does not turn: it is the IMU's frame at its first sample.
        q_GI = quat.accumulate(np.diff(quat.integral(imu.t, imu.values[:, :3]), axis=0))
        before, after = (quat.normalised(quat.interpolate(t, imu.t, q_GI)) for t in (start, end))
        v_G = quat.integral(imu.t, quat.apply(q_GI, imu.values[:, 3:]))
        gained = quat.interpolate(end, imu.t, v_G) - quat.interpolate(start, imu.t, v_G)
        forces = quat.apply(quat.inverse(before), gained) / (end - start)[:, None]
        return ImuSpans(covered, quat.increments(before, after), forces)

"""A filter for each IMU, the one test that each makes of a pose, and their vote."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....geometry import Array, Pose, Vector
from ....geometry.vector import ZERO, sub
from ....samples import SECOND
from ...inertial import ImuFrontEnd
from ...sensors import Sensors
from .faults import Doubt, Fault
from .filter import Filter
from .kalman import POSITION, VELOCITY
from .model import COASTS, FILTER_PERIOD, GATE, MAX_ANGLE_STEP, MAX_BRIDGE_ERROR

# A filter waits this long for an IMU that trails the odometry, and then goes on without it.
MAX_WAIT = SECOND


class Test(NamedTuple):
    """A pose against one coast: six residuals, and the squares of their limits."""

    residual: Array
    limits: Array

    def ratio(self, shift: Array | float = 0.0) -> float:
        """Above 1, the pose, moved by `shift`, fails."""
        return float(_ratios(self.residual + shift, self.limits).max())

    def contradicts(self, accuser: "Test") -> bool:
        """It fits the pose, and is sharp enough to rule out where the accuser has the aircraft."""
        own = self.ratio()
        return own < 1 and math.sqrt(self.ratio(-accuser.residual)) - math.sqrt(own) > 0.5


def _ratios(residuals: Array, limits: Array) -> Array:
    """Of the position and of the attitude, for each coast."""
    return np.asarray((residuals * residuals / limits).reshape(-1, 2, 3).sum(axis=2))


class Accusation(NamedTuple):
    doubt: Doubt
    birth: int
    """Of the coast that accuses."""


class _Member:
    """A filter, the poses that wait for its IMU, and its last test against every coast."""

    def __init__(self, filter: Filter) -> None:
        self.filter = filter
        self.pending: deque[tuple[int, Pose, Vector]] = deque()
        self.residuals, self.limits = np.zeros((1 + COASTS, 6)), np.full((1 + COASTS, 6), np.inf)
        self.ratio = self.position_ratio = 0.0

    def test_since(self, birth: int) -> Test:
        row = self.filter.kalman.coast_born(birth)
        return Test(self.residuals[row], self.limits[row])


class FilterBank:
    def __init__(
        self, sensors: Sensors, level: bool, max_step: float, stamp: int, X_OB: Pose
    ) -> None:
        self._sensors, self._level = sensors, level
        self._floors = np.array([max_step**2] * 3 + [(2 * MAX_ANGLE_STEP) ** 2] * 3)
        self._members: dict[ImuFrontEnd | None, _Member] = {}
        self.outvoted: dict[ImuFrontEnd, int] = {}
        """When each IMU was last outvoted."""
        self._start(sensors.imus[0] if sensors.imus else None, stamp, X_OB)

    @property
    def ratio(self) -> float:
        return max(member.ratio for member in self._members.values())

    def too_vague(self) -> bool:
        """Whether no filter knows the position well enough to carry the frame on."""
        variances = (filter.kalman.variances[0, POSITION].mean() for filter in self.filters)
        return bool(min(variances) > MAX_BRIDGE_ERROR**2)

    def nearly_accused(self) -> bool:
        """Whether the position is over half-way to the gate."""
        return any(member.position_ratio > 0.25 for member in self._members.values())

    def sharpest(self) -> Filter:
        """The filter that knows the velocity best, of those that keep up."""
        members = self._members.values()
        return min(members, key=lambda m: (len(m.pending), m.filter.velocity_variance)).filter

    def filter_of(self, imu: ImuFrontEnd) -> Filter | None:
        return self._members[imu].filter if imu in self._members else None

    def unexplained_force(self) -> float:
        return min((f.unexplained_force() for f in self.filters if f.predictor), default=0.0)

    def smallest_runaway(self) -> float:
        """The steady acceleration, in m/s², that some coast would just accuse now."""
        sizes = []
        for filter in self.filters:
            ages = np.maximum(filter.stamp - np.array(filter.kalman.births[1:]), 1) / SECOND
            variances = filter.kalman.variances[1:, POSITION].max(axis=1)
            sizes.append((2 * np.sqrt(GATE**2 * variances + self._floors[0]) / ages**2).min())
        return float(min(sizes))

    def add(self, stamp: int, X_OB: Pose, step: Vector) -> None:
        """`step` is the part of the pose's motion that is known to be the odometry's own."""
        for member in self._members.values():
            member.pending.append((stamp, X_OB, step))
        for imu in self._sensors.imus:
            if imu.trusted and imu not in self._members:
                self._start(imu, stamp, X_OB)

    def follow(self, now: int) -> Accusation | None:
        """Tests and takes the poses that the IMUs have covered."""
        for member in list(self._members.values()):
            filter, pending = member.filter, member.pending
            while pending and self._reach(filter, pending[-1][0], now) >= pending[0][0]:
                stamp, X_OB, step = pending.popleft()
                filter.advance(stamp)
                if step != ZERO:
                    filter.step_by(step)
                innovation = filter.innovation(X_OB)
                member.residuals = innovation - filter.kalman.offsets[:, :6]
                member.limits = GATE**2 * filter.kalman.variances[:, :6] + self._floors
                ratios = _ratios(member.residuals, member.limits)
                # Single steps are measured without the IMU's noise, so their sum has a fixed limit.
                steps = (filter.kalman.steps**2).sum(axis=1) / (4 * self._floors[0])
                np.maximum(ratios[:, 0], steps, out=ratios[:, 0])
                member.position_ratio, attitude_ratio = ratios.max(axis=0).tolist()
                member.ratio = max(member.position_ratio, attitude_ratio)
                if member.ratio <= 1:
                    filter.update(innovation)
                elif accusation := self._vote(member, ratios, X_OB):
                    return accusation
        return None

    def fall_back(self, birth: int) -> None:
        """Every filter unlearns the poses from then on."""
        for member in self._members.values():
            member.pending.clear()
            member.filter.fall_back(birth)

    def coast(self, stamp: int, now: int) -> None:
        """Moves every filter on, as far towards `stamp` as its IMU allows."""
        for member in self._members.values():
            member.pending.clear()
            filter = member.filter
            if (reach := self._reach(filter, stamp, now)) - filter.stamp > FILTER_PERIOD // 2:
                filter.advance(reach)

    def judge(self, stamp: int, X_OB: Pose) -> tuple[Filter, Test]:
        """While all coast: the sharpest that is not outvoted, and its test of this pose."""
        tests = []
        for filter in self.filters:
            (p, R), variances = filter.expect(stamp)[0].X, filter.kalman.variances[0]
            residual = np.array(sub(X_OB.p, p) + (X_OB.R @ R.inverse()).as_vector())
            tests.append((filter, Test(residual, GATE**2 * variances[:6] + self._floors)))
        standing = [
            (f, test) for f, test in tests if not any(t.contradicts(test) for _, t in tests)
        ]
        return min(standing or tests, key=lambda pair: pair[0].kalman.variances[0, VELOCITY].max())

    def _vote(self, accuser: _Member, ratios: Array, X_OB: Pose) -> Accusation | None:
        row, rotation = divmod(int(ratios.argmax()), 2)
        filter, test = accuser.filter, Test(accuser.residuals[row], accuser.limits[row])
        birth = filter.kalman.births[row] if row else filter.stamp - FILTER_PERIOD
        others: Sequence[_Member] = [m for m in self._members.values() if m is not accuser]
        if filter.imu and any(other.test_since(birth).contradicts(test) for other in others):
            self.outvoted[filter.imu] = filter.stamp
            accuser.pending.clear()
            self._start(filter.imu, filter.stamp, X_OB)
            return None
        size, seconds = math.hypot(*test.residual.reshape(2, 3)[rotation]), filter.stamp - birth
        if rotation:
            detail = f"it and the gyro disagree by {math.degrees(size):.0f}°; check mount.rpy_deg"
            return Accusation(Doubt(Fault.ROTATION, f"{detail}, above all its yaw"), birth)
        judge = (
            filter.imu.spec.topic if filter.imu and filter.predictor else "any aircraft's motion"
        )
        detail = f"it has strayed {size:.2f} m from {judge} in {seconds / SECOND:.1f} s"
        return Accusation(Doubt(Fault.RUNAWAY, detail), birth)

    def _reach(self, filter: Filter, stamp: int, now: int) -> int:
        """How far a filter can go now."""
        imu = filter.imu
        if not (imu and imu.track.last and imu.works(now)):
            return stamp
        return min(stamp, max(imu.track.last.stamp, stamp - MAX_WAIT))

    def _start(self, imu: ImuFrontEnd | None, stamp: int, X_OB: Pose) -> None:
        self._members[imu] = _Member(Filter(imu, self._sensors, self._level, stamp, X_OB))
        self.filters = [member.filter for member in self._members.values()]

"""A filter for each IMU, the one test that each makes of a pose, and their vote."""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...geometry import Array, Pose, Vector
from ...geometry.vector import ZERO, sub
from ...samples import SECOND
from ..sensing import ImuFrontEnd
from ..sensing.sensors import Sensors
from .faults import Doubt, Fault
from .filter import Filter
from .kalman import MEASURED, POSITION, VELOCITY
from .model import ATTITUDE_GATE, COASTS, FILTER_PERIOD, GATE, MAX_ANGLE_STEP, MAX_BRIDGE_ERROR

# A filter waits this long for an IMU that trails the odometry, and then goes on without it.
MAX_WAIT = SECOND

_SQUARED_GATES = np.array([GATE**2] * 3 + [ATTITUDE_GATE**2] * 3)
# Multiplying by this sums six values into two: the position's and the attitude's.
_SUM_HALVES = np.repeat(np.eye(2), 3, axis=0)


class PoseTest(NamedTuple):
    """A pose against a coast, or against many: six residuals, and the squares of their limits."""

    residual: Array
    limits: Array

    def ratios(self) -> Array:
        """The test ratios of the position and of the attitude. Above 1, the pose fails."""
        return np.asarray((self.residual * self.residual / self.limits) @ _SUM_HALVES)

    def contradicts(self, other: "PoseTest") -> bool:
        """Whether this coast fits the pose, and is certain enough to rule out the other coast."""
        to_pose = self.ratios().max()
        to_other = PoseTest(self.residual - other.residual, self.limits).ratios().max()
        return bool(to_pose < 1 and math.sqrt(to_other) - math.sqrt(to_pose) > 0.5)


class Alarm(NamedTuple):
    doubt: Doubt
    coast_start: int


class _Voter:
    """A filter, the poses that wait for its IMU, and its last test against every coast."""

    def __init__(self, filter: Filter, floors: Array) -> None:
        self.filter, self._floors = filter, floors
        self.pending: deque[tuple[int, Pose, Vector]] = deque()
        self._tests = PoseTest(np.zeros((1 + COASTS, 6)), np.full((1 + COASTS, 6), np.inf))
        self.ratios = self._tests.ratios()
        self.ratio = 0.0

    def test_next_pose(self) -> Pose:
        """The filter takes the pose only if it passes."""
        stamp, X_OB, step = self.pending.popleft()
        filter, kalman = self.filter, self.filter.kalman
        filter.advance(stamp)
        if step != ZERO:
            filter.step_by(step)
        innovation = filter.innovation(X_OB)
        limits = _SQUARED_GATES * kalman.variances[:, MEASURED] + self._floors
        self._tests = PoseTest(innovation - kalman.offsets[:, MEASURED], limits)
        self.ratios = ratios = self._tests.ratios()
        if kalman.steps.any():
            # Steps are measured without the IMU's noise, so their sum has a fixed limit.
            steps = (kalman.steps**2).sum(axis=1) / (4 * self._floors[0])
            ratios[:, 0] = np.maximum(ratios[:, 0], steps)
        self.ratio = float(ratios.max())
        if self.ratio <= 1:
            filter.update(innovation)
        return X_OB

    def test_of(self, row: int) -> PoseTest:
        return PoseTest(self._tests.residual[row], self._tests.limits[row])


class FilterBank:
    def __init__(
        self, sensors: Sensors, level: bool, max_step: float, stamp: int, X_OB: Pose
    ) -> None:
        self._sensors, self._level = sensors, level
        # However certain a coast is, a healthy odometry may step this far from it.
        self._floors = np.array([max_step**2] * 3 + [(2 * MAX_ANGLE_STEP) ** 2] * 3)
        self._voters: dict[ImuFrontEnd | None, _Voter] = {}
        self.outvoted: dict[ImuFrontEnd, int] = {}
        """When each IMU was last outvoted."""
        self._start(sensors.imus[0] if sensors.imus else None, stamp, X_OB)

    @property
    def ratio(self) -> float:
        """The worst test ratio of the last pose."""
        return max(voter.ratio for voter in self._voters.values())

    def position_unknown(self) -> bool:
        """Whether no filter knows the position well enough to carry the frame on."""
        variances = (filter.kalman.variances[0, POSITION].mean() for filter in self.filters)
        return bool(min(variances) > MAX_BRIDGE_ERROR**2)

    def near_alarm(self) -> bool:
        """Whether the position is over half-way to the gate."""
        return any(voter.ratios[:, 0].max() > 0.5**2 for voter in self._voters.values())

    def most_certain(self) -> Filter:
        """The filter that knows the velocity best, of those that keep up with the poses."""
        voters = self._voters.values()
        return min(voters, key=lambda v: (len(v.pending), v.filter.velocity_variance)).filter

    def filter_of(self, imu: ImuFrontEnd) -> Filter | None:
        return self._voters[imu].filter if imu in self._voters else None

    def unexplained_force(self) -> float:
        return min((f.unexplained_force() for f in self.filters if f.predictor), default=0.0)

    def smallest_runaway(self) -> float:
        """The steady acceleration, in m/s², that would just fail against some coast now."""
        sizes = []
        for filter in self.filters:
            ages_s = np.maximum(filter.stamp - np.array(filter.kalman.starts[1:]), 1) / SECOND
            variances = filter.kalman.variances[1:, POSITION].max(axis=1)
            sizes.append((2 * np.sqrt(GATE**2 * variances + self._floors[0]) / ages_s**2).min())
        return float(min(sizes))

    def add(self, stamp: int, X_OB: Pose, step: Vector) -> None:
        """`step` is the part of the pose's motion that is known to be the odometry's correction."""
        for voter in self._voters.values():
            voter.pending.append((stamp, X_OB, step))
        for imu in self._sensors.imus:
            if imu.trusted and imu not in self._voters:
                self._start(imu, stamp, X_OB)

    def follow(self, now: int, on_probation: bool) -> Alarm | None:
        """Tests and takes the poses whose stamps the IMUs have reached.

        On probation, no IMU is outvoted: the other may have learnt the fault as it was taken back.
        """
        for voter in list(self._voters.values()):
            pending = voter.pending
            while pending and self._reach(voter.filter, pending[-1][0], now) >= pending[0][0]:
                X_OB = voter.test_next_pose()
                others = (v for v in self._voters.values() if v is not voter and not on_probation)
                if voter.ratio > 1 and (alarm := self._vote(voter, others, X_OB)):
                    return alarm
        return None

    def fall_back(self, coast_start: int) -> None:
        """Every filter undoes the poses from then on."""
        for voter in self._voters.values():
            voter.pending.clear()
            voter.filter.fall_back(coast_start)

    def coast(self, stamp: int, now: int) -> None:
        """Moves every filter on without poses, as far towards `stamp` as its IMU allows."""
        for voter in self._voters.values():
            voter.pending.clear()
            filter = voter.filter
            if (reach := self._reach(filter, stamp, now)) - filter.stamp > FILTER_PERIOD // 2:
                filter.advance(reach)

    def judge(self, stamp: int, X_OB: Pose) -> tuple[Filter, PoseTest]:
        """While all coast: the most certain filter that is not outvoted, and its test of a pose."""
        tests = []
        for filter in self.filters:
            (p, R), variances = filter.expect(stamp).motion.X, filter.kalman.variances[0, MEASURED]
            residual = np.array(sub(X_OB.p, p) + (X_OB.R @ R.inverse()).as_vector())
            tests.append((filter, PoseTest(residual, _SQUARED_GATES * variances + self._floors)))
        standing = [
            (f, test) for f, test in tests if not any(t.contradicts(test) for _, t in tests)
        ]
        return min(standing or tests, key=lambda pair: pair[0].kalman.variances[0, VELOCITY].max())

    def _vote(self, voter: _Voter, others: Iterable[_Voter], X_OB: Pose) -> Alarm | None:
        """A failed test stands unless another IMU contradicts it. Then its filter starts anew."""
        row, in_attitude = divmod(int(voter.ratios.argmax()), 2)
        filter, test = voter.filter, voter.test_of(row)
        start = filter.kalman.starts[row] if row else filter.stamp - FILTER_PERIOD
        same_age = (other.test_of(other.filter.kalman.coast_from(start)) for other in others)
        if filter.imu and any(other.contradicts(test) for other in same_age):
            self.outvoted[filter.imu] = filter.stamp
            voter.pending.clear()
            self._start(filter.imu, filter.stamp, X_OB)
            return None
        size = math.hypot(*test.residual.reshape(2, 3)[in_attitude])
        if in_attitude:
            detail = f"the odometry and the gyro disagree by {math.degrees(size):.0f}°"
            return Alarm(Doubt(Fault.ROTATION, f"{detail}; check the yaw of mount.rpy_deg"), start)
        reference = (
            f"the path that {filter.imu.spec.topic} measured"
            if filter.imu and filter.predictor
            else "any path that an aircraft could fly"
        )
        age_s = (filter.stamp - start) / SECOND
        detail = f"the odometry has strayed {size:.2f} m in {age_s:.1f} s from {reference}"
        return Alarm(Doubt(Fault.RUNAWAY, detail), start)

    def _reach(self, filter: Filter, stamp: int, now: int) -> int:
        """How far towards `stamp` a filter can go now."""
        imu = filter.imu
        if not (imu and imu.track.last and imu.works(now)):
            return stamp
        return min(stamp, max(imu.track.last.stamp, stamp - MAX_WAIT))

    def _start(self, imu: ImuFrontEnd | None, stamp: int, X_OB: Pose) -> None:
        filter = Filter(imu, self._sensors, self._level, stamp, X_OB)
        self._voters[imu] = _Voter(filter, self._floors)
        self.filters = [voter.filter for voter in self._voters.values()]

"""A filter for each IMU, the one test that each makes of a pose, and their vote."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...events import EventKind
from ...geometry import Array, Pose, Vector
from ...geometry.vector import sub, vector
from ...samples import NEVER, SECOND
from ..sensing import MAX_GAP, ImuFrontEnd
from ..sensing.sensors import Sensors
from . import model
from .filter import Filter
from .gate import PoseTest
from .kalman import ATTITUDE, MEASURED, POSITION, VELOCITY
from .model import ATTITUDE_GATE, FILTER_PERIOD, GATE, MAX_TILT_ERROR
from .predictor import Reference

# A filter waits this long for an IMU that trails the odometry, and then goes on without it.
MAX_WAIT = SECOND

SQUARED_GATES = np.array([GATE**2] * 3 + [ATTITUDE_GATE**2] * 3)


class Observation(NamedTuple):
    """A pose in O. `blur` is in m and rad. `step` is the part that is the odometry's correction."""

    stamp: int
    X_OB: Pose
    blur: tuple[float, float] = (0.0, 0.0)
    step: Array | None = None


class Alarm(NamedTuple):
    """The odometry has failed since `start`, by `miss`: a distance, or an angle for a rotation."""

    kind: EventKind
    detail: str
    start: int
    miss: Vector
    witness: str = ""


def difference(X_OB: Pose, expected: Pose) -> Array:
    return np.array(sub(X_OB.p, expected.p) + (X_OB.R @ expected.R.inverse()).as_vector())


class FilterBank:
    def __init__(self, sensors: Sensors, level: bool, max_step: float, first: Observation) -> None:
        self._sensors, self._level = sensors, level
        self.floors = np.array([max_step**2] * 3 + [MAX_TILT_ERROR**2] * 3)
        """However certain a coast is, a healthy odometry may step this far from it."""
        # Steps are measured without the IMU's noise, so their sums have fixed limits.
        self._step_limits = np.array([(2 * max_step) ** 2] * 3 + [(2 * MAX_TILT_ERROR) ** 2] * 3)
        self.filters: list[Filter] = []
        self._pending: dict[Filter, deque[Observation]] = {}
        self.ratios: dict[Filter, Array] = {}
        """Of each filter's last test: a row for each coast, with the position's and attitude's."""
        self.outvoted: dict[ImuFrontEnd, int] = {}
        """When each IMU was last outvoted."""
        self.start(sensors.imus[0] if sensors.imus else None, first)

    def start(self, imu: ImuFrontEnd | None, first: Observation) -> Filter:
        """Gives that IMU a fresh filter."""
        if old := self.filter_of(imu):
            self.filters.remove(old)
            del self._pending[old], self.ratios[old]
        filter = Filter(imu, self._sensors, self._level, first.stamp, first.X_OB)
        self.filters.append(filter)
        self._pending[filter], self.ratios[filter] = deque(), np.zeros((1 + model.COASTS, 2))
        return filter

    def filter_of(self, imu: ImuFrontEnd | None) -> Filter | None:
        return next((filter for filter in self.filters if filter.imu is imu), None)

    def most_certain(self) -> Filter:
        """The filter that knows the velocity best, of those that keep up with the poses."""
        return min(self.filters, key=lambda f: (len(self._pending[f]), f.velocity_variance))

    def ratio(self) -> float:
        """The worst test ratio of the last pose."""
        return max(float(ratios.max()) for ratios in self.ratios.values())

    def position_ratio(self, since: int) -> float:
        """The same for its position, against the coasts that were made after then."""
        return max(
            float(ratios[np.array(filter.kalman.starts) > since, 0].max(initial=0.0))
            for filter, ratios in self.ratios.items()
        )

    def position_variance(self) -> float:
        return min(float(f.kalman.variances[0, POSITION].mean()) for f in self.filters)

    def add(self, observation: Observation) -> None:
        for pending in self._pending.values():
            pending.append(observation)
        for imu in self._sensors.imus:
            if imu.trusted and not self.filter_of(imu):
                self.start(imu, observation)

    def follow(self, now: int, may_outvote: bool) -> Alarm | None:
        """Tests and takes the poses whose stamps the IMUs have reached."""
        for filter, pending in list(self._pending.items()):
            while pending and self._reach(filter, pending[-1].stamp, now) >= pending[0].stamp:
                observation = pending.popleft()
                filter.advance(observation.stamp)
                if observation.step is not None:
                    filter.move(observation.step)
                    filter.kalman.steps[1:] += observation.step
                test = self.test(filter, observation)
                if not self._fails(filter, test):
                    filter.take_pose(test.residual[0], observation.blur)
                elif alarm := self._vote(filter, test, observation, may_outvote):
                    return alarm
        return None

    def look_ahead(self, may_outvote: bool) -> Alarm | None:
        """While every IMU trails by several poses, the newest is tested on an extrapolation."""
        filter = self.most_certain()
        pending, last = self._pending[filter], filter.imu and filter.imu.track.last
        if len(pending) < 2 or not last:
            return None
        for observation in reversed(pending):
            if observation.stamp + filter.lag - last.stamp <= MAX_GAP:
                test = self.test(filter, observation)
                failed = self._fails(filter, test)
                return self._vote(filter, test, observation, may_outvote) if failed else None
        return None

    def test(self, filter: Filter, observation: Observation) -> PoseTest:
        """Against the filter and each of its coasts, carried to the pose's stamp."""
        stamp, X_OB, (distance, angle), _ = observation
        kalman, noise = filter.kalman, [distance**2] * 3 + [angle**2 + filter.tremor.sigma**2] * 3
        offsets, variances = kalman.offsets[:, MEASURED], kalman.variances[:, MEASURED] + noise
        if stamp == filter.stamp:
            residual = filter.innovation(X_OB) - offsets
        else:
            dt, (motion, velocity, turn) = (stamp - filter.stamp) / SECOND, filter.expect(stamp)
            residual = difference(X_OB, motion.X) - offsets
            residual[:, POSITION] -= kalman.offsets[:, VELOCITY] * dt
            carried = np.sqrt(kalman.variances[:, VELOCITY]) * abs(dt)
            unseen = (velocity - filter.velocity_variance) * dt * dt / 3
            variances[:, POSITION] = (np.sqrt(variances[:, POSITION]) + carried) ** 2 + unseen
            variances[:, ATTITUDE] += turn
        return PoseTest(residual, SQUARED_GATES * variances + self.floors)

    def fall_back(self, coast_start: int) -> None:
        """Every filter undoes the poses from then on."""
        for filter, pending in self._pending.items():
            pending.clear()
            filter.correct(filter.kalman.fall_back(coast_start))

    def coast(self, stamp: int, now: int, guide: Callable[[int], Reference | None]) -> list[float]:
        """Moves each filter towards `stamp` as its IMU allows. Returns the guide's corrections."""
        corrections = []
        for filter, pending in self._pending.items():
            pending.clear()
            if (reach := self._reach(filter, stamp, now)) - filter.stamp > FILTER_PERIOD // 2:
                filter.advance(reach, coasting=True)
                if reference := guide(reach):
                    before = filter.expect(reach).motion.X.p
                    filter.take_reference(reference)
                    corrections.append(math.dist(before, filter.expect(reach).motion.X.p))
        return corrections

    def note_rest(self) -> None:
        for filter in self.filters:
            filter.jitter.settle(2 * model.MIN_JITTER)

    def judge(self, observation: Observation) -> Filter:
        """While all coast: the most certain filter that the others do not outvote."""
        tests = {filter: self.test(filter, observation).of(0) for filter in self.filters}
        standing = [f for f in tests if not any(t.contradicts(tests[f]) for t in tests.values())]
        return min(standing or tests, key=lambda f: f.kalman.variances[0, VELOCITY].max())

    def _fails(self, filter: Filter, test: PoseTest) -> bool:
        ratios, steps = test.ratios(), filter.kalman.steps
        if steps.any():
            ratios = np.maximum(ratios, PoseTest(steps, self._step_limits).ratios())
        ratios[1:][np.array(filter.kalman.starts[1:]) < filter.stamp - model.MAX_TESTED_AGE] = 0.0
        before, self.ratios[filter] = self.ratios[filter], ratios
        position, attitude = ratios.max(axis=0).tolist()
        # An attitude may shake, so it must fail twice running.
        return bool(position > 1 or (attitude > 1 and before[:, 1].max() > 1))

    def _vote(
        self, filter: Filter, tests: PoseTest, observation: Observation, may_outvote: bool
    ) -> Alarm | None:
        """A failed test stands unless another IMU contradicts it. Then its filter starts anew."""
        ratios, starts = self.ratios[filter], filter.kalman.starts
        # Of the coasts that show the fault, the youngest is the sharpest.
        failed = np.flatnonzero(ratios.max(axis=1) > 1).tolist()
        row = max(failed, key=lambda row: starts[row] if row else NEVER)
        in_attitude = int(ratios[row].argmax())
        test = tests.of(row)
        start = starts[row] if row else filter.stamp - FILTER_PERIOD
        others = (other for other in self.filters if other is not filter and may_outvote)
        same_age = (self.test(f, observation).of(f.kalman.coast_from(start)) for f in others)
        if filter.imu and any(other.contradicts(test) for other in same_age):
            self.outvoted[filter.imu] = observation.stamp
            self._pending[filter].clear()
            self.start(filter.imu, observation)
            return None
        miss = vector(test.residual.reshape(2, 3)[in_attitude])
        size = math.hypot(*miss)
        if in_attitude:
            detail = f"the odometry and the gyro disagree by {math.degrees(size):.0f}°"
            return Alarm(
                EventKind.ROTATION, f"{detail}; check the yaw of mount.rpy_deg", start, miss
            )
        reference = (
            f"the path that {filter.imu.spec.topic} measured"
            if filter.imu and filter.predictor
            else "any path that an aircraft could fly"
        )
        age_s = (observation.stamp - start) / SECOND
        detail = f"the odometry has strayed {size:.2f} m in {age_s:.1f} s from {reference}"
        return Alarm(EventKind.RUNAWAY, detail, start, miss)

    def _reach(self, filter: Filter, stamp: int, now: int) -> int:
        """How far towards `stamp` a filter can go now."""
        imu = filter.imu
        if not (imu and imu.track.last and imu.works(now)):
            return stamp
        return min(stamp, max(imu.track.last.stamp - filter.lag, stamp - MAX_WAIT))

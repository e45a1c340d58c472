"""`mission/fast_odometry`: the last pose, carried to each sample of one IMU."""

from functools import partial

from ...geometry import Pose, covariance
from ...geometry.vector import ZERO
from ...ports import Output
from ...samples import NEVER, SECOND, Odometry, nanoseconds
from ..chain import QUIET_TIME, Chain
from ..estimator import Predictor, Track
from ..estimator.model import FORCE_BIAS, MAX_ANGLE_STEP, MAX_BRIDGE_ERROR
from ..sensing import ImuFrontEnd, Inertial
from ..sensing.sensors import Sensors
from .estimate import Estimate


class Prediction:
    def __init__(self, chain: Chain, sensors: Sensors, output: Output[Odometry]) -> None:
        guard = chain.settings.guard
        self._name, self._sensors, self._output = chain.name, sensors, output
        self._twist_in_M = chain.settings.fast_odometry.twist_in == "mission"
        self._timeout = nanoseconds(guard.timeout)
        self._horizon = nanoseconds(guard.max_age + guard.timeout)
        self._imu: ImuFrontEnd | None = None
        self._basis: tuple[Predictor, Estimate, int] | None = None
        """The last pose, what carries it on, and the steady time at which it goes stale."""
        self._published = 0
        for imu in sensors.imus:
            imu.listeners.append(partial(self._on_sample, imu))

    def stop(self) -> None:
        self._basis = None

    def choose_imu(self, track: Track | None, now: int) -> None:
        """The flight controller's, unless it is silent, slow or outvoted."""
        imus, chosen = self._sensors.imus, None
        if track and self._output.wanted():
            outvoted, stamp = track.bank.outvoted, track.follower.last.stamp
            chosen = min(
                (imu for imu in imus if imu.works(now) and not imu.too_slow()),
                key=lambda imu: stamp - outvoted.get(imu, NEVER) < QUIET_TIME,
                default=None,
            )
        if chosen is not self._imu:
            self._imu, self._basis = chosen, None
            for imu in imus:
                imu.wake_for(self._name, imu is chosen)

    def restart(self, estimate: Estimate, track: Track, X_MT: Pose, now: int) -> None:
        """From the pose that has just been published. T is that track's frame."""
        predictor = self._imu and track.follower.predictor(self._imu)
        if self._twist_in_M and estimate.measured:
            in_M = covariance.carry(estimate.twist_covariance, estimate.X.R, estimate.X.R, ZERO)
            estimate = estimate._replace(twist_covariance=in_M)
        until = now + self._sensors.clock.offset + self._timeout
        self._basis = (predictor.moved(X_MT), estimate, until) if predictor else None

    def _on_sample(self, imu: ImuFrontEnd, state: Inertial, now: int) -> None:
        if imu is not self._imu or self._basis is None or state.stamp <= self._published:
            return
        (predictor, basis, until), offset = self._basis, self._sensors.clock.offset
        start, age = predictor.start, state.stamp - basis.stamp
        velocity_variance = state.velocity_variance - start.velocity_variance
        angle_variance = state.angle_variance - start.angle_variance
        if (
            now + offset > until
            or age > self._horizon
            or state.run != start.run
            # Only clipping or a spike makes the IMU this uncertain so soon.
            or angle_variance > (MAX_ANGLE_STEP / 2) ** 2
            or velocity_variance > MAX_BRIDGE_ERROR**2
        ):
            return
        X_MB, v, rate = predictor.aircraft(state)
        if self._twist_in_M:
            rate = X_MB.R.apply(rate)
        else:
            v = X_MB.R.inverse().apply(v)
        dt2 = (age / SECOND) ** 2
        velocity_variance += FORCE_BIAS**2 * dt2
        position_variance = (basis.twist_covariance[0] + velocity_variance / 3) * dt2
        self._published = state.stamp
        self._output.send(
            Odometry(
                state.stamp - offset,
                X_MB,
                v,
                rate,
                covariance.widened(basis.pose_covariance, position_variance, angle_variance),
                covariance.widened(basis.twist_covariance, velocity_variance, 0.0),
            )
        )

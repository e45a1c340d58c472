"""One IMU's filter: it follows the odometry, and keeps coasts that do not."""

import math

import numpy as np

from ...geometry import Array, Pose, Rotation, Vector
from ...geometry.conventions import GRAVITY
from ...geometry.vector import ZERO, add, add_scaled, norm, scale, sub
from ...samples import NEVER, SECOND, nanoseconds
from ..history import attitude_near
from ..sensing import MAX_GAP, ImuFrontEnd, Inertial
from ..sensing.sensors import Sensors
from . import kalman, model, process
from .calibration import Calibration, first_covariance, tilt_between
from .jitter import OF_ATTITUDE, OF_POSITION, Jitter
from .kalman import ATTITUDE, POSITION, RATE_BIAS, TILT, VELOCITY, Kalman, Measurement
from .predictor import Expectation, Predictor, Reference, at_aircraft

_AUTOPILOT_VARIANCES = (model.AUTOPILOT_TILT_ERROR**2,) * 2 + (model.AUTOPILOT_HEADING_ERROR**2,)


class Filter:
    """Its state is the IMU's, in the frame O, as the odometry would give it for the same stamp.

    Where the IMU is missing or not trusted, the aircraft is taken to keep its velocity.
    """

    def __init__(
        self, imu: ImuFrontEnd | None, sensors: Sensors, level: bool, stamp: int, X_OB: Pose
    ) -> None:
        """`level` tells that the odometry's positions are level even where its attitude is not."""
        self.imu, self._sensors, self._level = imu, sensors, level
        self.X_BI = imu.spec.X_BI if imu else Pose()
        self._X_IB = None if Pose() == self.X_BI else self.X_BI.inverse()
        self.stamp, (self._p, self._R), self._v = stamp, X_OB @ self.X_BI, ZERO
        self.R_AB = attitude_near(sensors.attitudes, stamp)
        """The autopilot's attitude at the stamp, where a hole may begin there."""
        self.first_tilt = tilt_between(X_OB.R, self.R_AB) if self.R_AB else ZERO
        self.calibration = Calibration(self.first_tilt)
        self.kalman = Kalman(first_covariance(), stamp)
        self.jitter = Jitter(OF_POSITION, stamp)
        self.tremor = Jitter(OF_ATTITUDE, stamp)
        """The attitude's jitter."""
        self.front_end_rate_bias = ZERO
        self.last_hole = NEVER
        """The end of the last stretch that no IMU measured."""
        self._turned_by_autopilot, self._youngest_coast_variance = False, math.inf
        self._stride: process.Stride | None = None
        self._rate_change, self._force_change = process.Change(), process.Change()
        self._predictor: Predictor | None = None
        self._expected: tuple[int, Expectation] | None = None
        self._changed()

    @property
    def predictor(self) -> Predictor | None:
        """None unless the IMU covers the filter's stamp."""
        self._predictor = self._predictor or self._make_predictor()
        return self._predictor

    def expect(self, stamp: int) -> Expectation:
        """Leaves the filter where it is."""
        if self._expected and self._expected[0] == stamp:
            return self._expected[1]
        predictor, imu = self.predictor, self.imu
        state = imu.track.at(stamp + self.lag) if imu else None
        if imu and predictor and state and state.run == predictor.start.run:
            start = predictor.start
            mistimed = math.dist(state.rate, start.rate) ** 2 * self.time_variance
            turned = norm(state.rate) * model.GYRO_SKEW * (stamp - self.stamp) / SECOND
            expected = Expectation(
                predictor.aircraft(state),
                self.velocity_variance + abs(state.velocity_variance - start.velocity_variance),
                abs(state.angle_variance - start.angle_variance) + mistimed + turned**2,
            )
            # Each pose is asked for several times. Later samples cannot change a covered stamp.
            self._expected = (stamp, expected) if imu.track.covers(state.stamp) else None
            return expected
        dt, rate = (stamp - self.stamp) / SECOND, self._stride.rate if self._stride else ZERO
        X_OI = Pose(add_scaled(self._p, self._v, dt), self._R)
        variance = self.velocity_variance + model.MANOEUVRE_NOISE**2 * abs(dt)
        motion = at_aircraft(X_OI, self._v, rate, self._X_IB)
        return Expectation(motion, variance, model.TURN_NOISE**2 * abs(dt))

    def advance(self, stamp: int, coasting: bool = False) -> None:
        """Propagates to a later stamp: in short steps on the IMU, and in one across a hole."""
        while self.stamp < stamp:
            end = stamp if stamp - self.stamp < MAX_GAP else self.stamp + model.FILTER_PERIOD
            predictor, state = self.predictor, self._inertial(end)
            if self.imu and predictor and state and state.run == predictor.start.run:
                self._propagate(self.imu, predictor, state)
                self.R_AB, self._turned_by_autopilot = None, False
            else:
                last = self.imu and self.imu.track.last
                resumed = last.run - self.lag if last else 0
                # The attitude gives the turn across the hole, and may come back a little later.
                if self.R_AB and (attitude := self._sensors.attitudes.after(resumed)):
                    resumed = attitude.stamp if attitude.stamp < resumed + SECOND else resumed
                self._propagate_blind(resumed if self.stamp < resumed < stamp else stamp, coasting)
            self._changed()

    def innovation(self, X_OB: Pose) -> Array:
        """The odometry's position and attitude, less the filter's."""
        p, R = X_OB @ self.X_BI if self._X_IB else X_OB
        return np.array(sub(p, self._p) + (R @ self._R.inverse()).as_vector())

    def take_pose(self, innovation: Array, blur: tuple[float, float]) -> None:
        """`blur` is what an uncertain stamp adds to the position's and the attitude's sigma."""
        self._turned_by_autopilot, values = False, innovation.tolist()
        variances = []
        for jitter, part, sigma in (
            (self.jitter, POSITION, blur[0]),
            (self.tremor, ATTITUDE, blur[1]),
        ):
            if sigma < jitter.sigma:
                jitter.learn(self.stamp, values[part])
            variances += [jitter.sigma**2 + sigma**2] * 3
        self.correct(self.kalman.take_pose(innovation, np.array(variances)))
        if self.last_hole == self.stamp:
            # No gyro has measured the turn, so the coasts have only the odometry's word for it.
            self.forget(ATTITUDE, math.sqrt(variances[-1]), coasts_too=True)
        age = self.stamp - max(self.kalman.starts) + model.FILTER_PERIOD // 2
        # After a hole, a coast starts early: as soon as the velocity is four times as certain.
        if age >= model.COAST_PERIOD or 16 * self.velocity_variance < self._youngest_coast_variance:
            self.start_coast(self.stamp)

    def take(self, measurement: Measurement, coasts_too: bool) -> None:
        self.correct(self.kalman.take(measurement, coasts_too))

    def take_reference(self, reference: Reference) -> None:
        (X_OB, v, _), *sigmas = reference
        residual = [*self.innovation(X_OB), *sub(v, self.expect(self.stamp).motion.v)]
        jacobian = kalman.IDENTITY[: VELOCITY.stop]
        self.take(Measurement(np.array(residual), jacobian, np.repeat(sigmas, 3) ** 2), False)
        # The reference may be wrong too, so it leaves coasts behind as the odometry does.
        if self.stamp - max(self.kalman.starts) >= model.COAST_PERIOD:
            self.start_coast(self.stamp)

    def start_coast(self, stamp: int) -> None:
        self.kalman.start_coast(stamp)
        self._youngest_coast_variance = self.velocity_variance

    def move(self, step: Array) -> None:
        """The odometry's pose has stepped, which says nothing about the aircraft's motion."""
        correction = np.zeros(kalman.SIZE)
        correction[kalman.MEASURED], correction[TILT] = step, step[kalman.LEVEL_ATTITUDE]
        # The coasts keep their position, but would lose their sense of up in the old attitude.
        self.kalman.offsets[1:, POSITION] -= step[POSITION]
        self.correct(correction)

    def resume(self, v: Vector, calibration: Calibration, covariance: Array) -> None:
        """Takes over what an earlier process's filter knew at our stamp."""
        self._v, self.calibration, self.kalman = v, calibration, Kalman(covariance, self.stamp)
        self._changed()

    def forget(self, part: slice, sigma: float, coasts_too: bool) -> None:
        self.kalman.reset(part, sigma, coasts_too)
        self._changed()

    def correct(self, correction: Array) -> None:
        values = correction.tolist()
        self._p, self._v = add(self._p, values[POSITION]), add(self._v, values[VELOCITY])
        self._R = Rotation.from_xyzw(*Rotation.from_rate(values[ATTITUDE]) @ self._R)
        self.calibration = self.calibration.corrected(values)
        self._changed()

    def _changed(self) -> None:
        variances = self.kalman.variances[0].tolist()
        self.velocity_variance: float = sum(variances[VELOCITY]) / 3
        self.time_variance: float = variances[kalman.TIME_OFFSET]
        self.lag = nanoseconds(self.calibration.time_offset)
        """What is added to an odometry's stamp to reach the IMU's."""
        self._predictor = self._expected = None

    def _inertial(self, stamp: int) -> Inertial | None:
        """Only what a trusted IMU has measured: never an extrapolation."""
        imu, stamp = self.imu, stamp + self.lag
        return imu.track.at(stamp) if imu and imu.trusted and imu.track.covers(stamp) else None

    def _make_predictor(self) -> Predictor | None:
        """Where O is level, the tilt error turns the IMU's force. Elsewhere it turns gravity."""
        if (start := self._inertial(self.stamp)) is None:
            return None
        tilt, _, force_bias, k, *_ = self.calibration
        R_tilt, R_OF = Rotation.from_rate(tilt), self._R @ start.R_FI.inverse()
        a, R_force = sub(R_tilt.apply(GRAVITY), self._R.apply(force_bias)), R_OF
        if self._level:
            a, R_force = R_tilt.inverse().apply(a), R_tilt.inverse() @ R_OF
        p = add_scaled(self._p, R_force.apply(start.p_F), -k)
        v = add_scaled(self._v, R_force.apply(start.v_F), -k)
        return Predictor(start, p, v, scale(a, k), k, R_force, R_OF, self._X_IB)

    def _propagate(self, imu: ImuFrontEnd, predictor: Predictor, end: Inertial) -> None:
        if imu.rate_bias != self.front_end_rate_bias:
            # The front end has measured the bias at rest, and now subtracts it from the samples.
            self.front_end_rate_bias = imu.rate_bias
            self.calibration = self.calibration._replace(rate_bias=ZERO)
            self.kalman.reset(RATE_BIAS, model.RATE_BIAS_AFTER_REST, coasts_too=True)
        start, k = predictor.start, self.calibration.scale
        dt, (p, v, R) = (end.stamp - start.stamp) / SECOND, predictor.sensor(end)
        turn, acceleration = (self._R.inverse() @ R).as_vector(), scale(sub(v, self._v), 1 / dt / k)
        R_OI = self._R @ Rotation.from_rate(turn, 0.5)
        gravity = GRAVITY
        if not self._level:
            gravity = Rotation.from_rate(self.calibration.tilt).apply(GRAVITY)
        force = sub(acceleration, gravity)
        velocity = process.velocity_noise(imu, self._sensors.imus, start, end, acceleration[2])
        angle = end.angle_variance - start.angle_variance + model.RATE_NOISE**2 * dt
        rate, force_I = scale(turn, 1 / dt), R_OI.inverse().apply(force)
        # One step has too few samples to tell its own noise for sure.
        rate_variance = max(angle / dt, imu.rate_vibration**2) / dt
        force_variance = max(max(velocity) / dt, imu.vibration**2) / dt
        self._stride = process.Stride(
            dt,
            rate,
            self._rate_change.to(rate, rate_variance),
            self._force_change.to(force_I, force_variance),
            R_OI,
            scale(force, k),
            scale(force if self._level else scale(gravity, -1.0), k),
            process.significant(acceleration, force_variance),
            k,
        )
        self._p, self._v = p, v
        self._R = R @ Rotation.from_rate(self.calibration.gyro_error(turn, dt), -1.0)
        transition = process.inertial_transition(self._stride)
        self._grow(transition, end.stamp - self.lag, velocity, (angle,) * 3, norm(rate))

    def _propagate_blind(self, stamp: int, coasting: bool) -> None:
        dt, attitudes = (stamp - self.stamp) / SECOND, self._sensors.attitudes
        self._p, angle = add_scaled(self._p, self._v, dt), (model.TURN_NOISE**2 * dt,) * 3
        before, self.R_AB = self.R_AB or attitude_near(attitudes, self.stamp), None
        # The autopilot's attitude may echo our pose, so it is used only while we send none.
        usable = self._sensors.attitude.topic and (coasting or stamp - self.stamp > MAX_GAP)
        if usable and before and (after := attitude_near(attitudes, stamp)):
            self._R = self._R @ (before @ self.X_BI.R).inverse() @ after @ self.X_BI.R
            # Its errors at the two ends count, however many steps lie between them.
            angle = ZERO if self._turned_by_autopilot else _AUTOPILOT_VARIANCES
            self.R_AB, self._turned_by_autopilot = after, True
        self._stride, self.last_hole = None, stamp
        velocity = (model.MANOEUVRE_NOISE**2 * dt,) * 3
        self._grow(process.free_transition(dt), stamp, velocity, angle, 0.0)

    def _grow(
        self, transition: Array, stamp: int, velocity: Vector, angle: Vector, turn_rate: float
    ) -> None:
        dt, self.stamp = (stamp - self.stamp) / SECOND, stamp
        drift, wander = model.DRIFT_NOISE * norm(self._v), model.JITTER_WALK * self.jitter.sigma
        noise = process.noise(dt, velocity, angle, drift**2 * dt + wander**2, turn_rate)
        self.kalman.propagate(transition, noise)

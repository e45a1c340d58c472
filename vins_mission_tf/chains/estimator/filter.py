"""One IMU's filter: it follows the odometry, and keeps coasts that do not."""

import math
from typing import NamedTuple

import numpy as np

from ...geometry import Array, Pose, Rotation, Vector
from ...geometry.conventions import GRAVITY, G
from ...geometry.vector import UP, ZERO, add, add_scaled, norm, scale, sub, vector
from ...samples import SECOND
from ..history import attitude_near
from ..sensing import MAX_GAP, ImuFrontEnd, Inertial
from ..sensing.sensors import Sensors
from . import kalman, model
from .jitter import Jitter
from .kalman import ATTITUDE, FORCE_BIAS, POSITION, RATE_BIAS, SCALE, TILT, VELOCITY, Kalman
from .predictor import Motion, Predictor, at_aircraft


class Expectation(NamedTuple):
    """The aircraft at some stamp, and the variances of its velocity and of its turn up to then."""

    motion: Motion
    velocity_variance: float
    angle_variance: float


class Filter:
    """Its state is the IMU's, in the frame O and with the attitude that the odometry would give.

    `tilt` is how far that attitude is off level. Where the IMU is missing or not trusted, the
    aircraft is taken to keep its velocity.
    """

    def __init__(
        self, imu: ImuFrontEnd | None, sensors: Sensors, level: bool, stamp: int, X_OB: Pose
    ) -> None:
        """`level` tells that the odometry's positions are level even where its attitude is not."""
        self.imu, self._sensors, self._level = imu, sensors, level
        self._X_BI = imu.spec.X_BI if imu else Pose()
        self._X_IB = None if Pose() == self._X_BI else self._X_BI.inverse()
        self.stamp, (self._p, self._R) = stamp, X_OB @ self._X_BI
        self._v = self._rate = self._rate_bias = self._force_bias = ZERO
        R_AB = attitude_near(sensors.attitudes, stamp)
        self.tilt = self._first_tilt = _tilt_between(X_OB.R, R_AB) if R_AB else ZERO
        self.scale, self.jitter = 1.0, Jitter(stamp)
        sigmas = np.zeros(kalman.SIZE)
        sigmas[VELOCITY], sigmas[SCALE] = 10 * model.MANOEUVRE_NOISE, model.SCALE_ERROR
        sigmas[RATE_BIAS], sigmas[FORCE_BIAS] = model.RATE_BIAS, model.FORCE_BIAS
        sigmas[TILT] = model.AUTOPILOT_ATTITUDE_ERROR
        self.kalman = Kalman(np.diag(sigmas**2), stamp)
        self._updated, self._front_end_rate_bias = stamp, ZERO
        self._youngest_coast_variance = math.inf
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
        state = imu.track.at(stamp) if imu else None
        if imu and predictor and state and state.run == predictor.start.run:
            start = predictor.start
            expected = Expectation(
                predictor.aircraft(state),
                self.velocity_variance + abs(state.velocity_variance - start.velocity_variance),
                abs(state.angle_variance - start.angle_variance),
            )
            # Each pose is asked for several times. Later samples cannot change a covered stamp.
            self._expected = (stamp, expected) if imu.track.covers(stamp) else None
            return expected
        dt = (stamp - self.stamp) / SECOND
        X_OI = Pose(add_scaled(self._p, self._v, dt), self._R)
        motion = at_aircraft(X_OI, self._v, self._rate, self._X_IB)
        variance = self.velocity_variance + model.MANOEUVRE_NOISE**2 * abs(dt)
        return Expectation(motion, variance, model.TURN_NOISE**2 * abs(dt))

    def advance(self, stamp: int) -> None:
        """Propagates to a later stamp: in short steps on the IMU, and in one across a hole."""
        while self.stamp < stamp:
            end = stamp if stamp - self.stamp < MAX_GAP else self.stamp + model.FILTER_PERIOD
            predictor, state = self.predictor, self._inertial(end)
            if predictor and state and state.run == predictor.start.run:
                self._propagate(predictor, state)
            else:
                resumed = self.imu.track.last.run if self.imu and self.imu.track.last else 0
                self._propagate_blind(resumed if self.stamp < resumed < stamp else stamp)
            self._changed()

    def innovation(self, X_OB: Pose) -> Array:
        """The odometry's position and attitude, less the filter's."""
        p, R = X_OB @ self._X_BI if self._X_IB else X_OB
        return np.array(sub(p, self._p) + (R @ self._R.inverse()).as_vector())

    def update(self, innovation: Array) -> None:
        self._updated = self.stamp
        self.jitter.learn(self.stamp, innovation[POSITION].tolist())
        attitude_variance = model.ATTITUDE_WALK**2 * model.FILTER_PERIOD / SECOND
        self._correct(self.kalman.update(innovation, self.jitter.sigma**2, attitude_variance))
        age = self.stamp - max(self.kalman.starts) + model.FILTER_PERIOD // 2
        # After a hole, a coast starts early: as soon as the velocity is four times as certain.
        if age >= model.COAST_PERIOD or 16 * self.velocity_variance < self._youngest_coast_variance:
            self._start_coast(self.stamp)

    def note_rest(self) -> None:
        self.jitter.note_rest(self.stamp)

    def step_by(self, step: Vector) -> None:
        """The odometry has corrected its position, which says nothing about its velocity."""
        self.kalman.count_step(step)
        self._move(step)

    def take_back(self, stamp: int, X_OB: Pose, bridged: bool, missed_bump: bool) -> None:
        """Follows the odometry again. The state until now is kept as a coast, to go back to."""
        self._start_coast(stamp)
        if missed_bump:
            for part in (POSITION, VELOCITY):
                self.kalman.reset(part, model.BUMP_SPEED, coasts_too=True)
            self._changed()
        elif bridged:
            # The odometry has been moved onto a coast, so its position tells nothing new.
            p, R = self.expect(stamp).motion.X
            self._move(sub(X_OB.p, p))
            self.kalman.reset(POSITION, self.jitter.sigma)
            if self._level:
                # A level world cannot be tilted to fit, so what is left is its attitude's error.
                correction, error = np.zeros(kalman.SIZE), (X_OB.R @ R.inverse()).as_vector()
                correction[kalman.LEVEL_ATTITUDE] = correction[TILT] = error[:2]
                self._correct(correction)

    def fall_back(self, coast_start: int) -> None:
        self._correct(self.kalman.fall_back(coast_start))

    def start_from(self, stamp: int, X_OB: Pose, v: Vector) -> None:
        """The aircraft is known to be here, with this velocity."""
        self.stamp, (self._p, self._R), self._v = stamp, X_OB @ self._X_BI, v
        for part in (POSITION, ATTITUDE, VELOCITY):
            self.kalman.reset(part, model.MIN_JITTER, coasts_too=True)
        self._changed()

    def least_scale_error(self) -> float:
        """How far the scale is from 1, less two sigmas."""
        return abs(self.scale - 1) - 2 * math.sqrt(self.kalman.variances[0, SCALE])

    def unexplained_force(self) -> float:
        """In m/s². A filter that started during a runaway has mistaken it for tilt and bias."""
        x, y, _ = sub(self.tilt, self._first_tilt)
        return norm(add((G * y, -G * x, 0.0), self._R.apply(self._force_bias)))

    def _start_coast(self, stamp: int) -> None:
        self.kalman.start_coast(stamp)
        self._youngest_coast_variance = self.velocity_variance

    def _move(self, step: Vector) -> None:
        correction = np.zeros(kalman.SIZE)
        correction[POSITION] = step
        self.kalman.shift(correction)
        self._correct(correction)

    def _inertial(self, stamp: int) -> Inertial | None:
        """Only what a trusted IMU has measured: never an extrapolation."""
        imu = self.imu
        return imu.track.at(stamp) if imu and imu.trusted and imu.track.covers(stamp) else None

    def _correct(self, correction: Array) -> None:
        values = correction.tolist()
        self._p, self._v = add(self._p, values[POSITION]), add(self._v, values[VELOCITY])
        self._R = Rotation.from_xyzw(*Rotation.from_rate(values[ATTITUDE]) @ self._R)
        self._rate_bias = add(self._rate_bias, values[RATE_BIAS])
        self._force_bias = add(self._force_bias, values[FORCE_BIAS])
        self.tilt = add(self.tilt, vector([*values[TILT], 0.0]))
        self.scale += values[SCALE]
        self._changed()

    def _changed(self) -> None:
        self.velocity_variance = sum(self.kalman.variances[0, VELOCITY].tolist()) / 3
        self._predictor = self._expected = None

    def _make_predictor(self) -> Predictor | None:
        """Where O is level, the tilt error turns the IMU's force. Elsewhere it turns gravity."""
        if (start := self._inertial(self.stamp)) is None:
            return None
        R_tilt, R_OF = Rotation.from_rate(self.tilt), self._R @ start.R_FI.inverse()
        a, R_force = sub(R_tilt.apply(GRAVITY), self._R.apply(self._force_bias)), R_OF
        if self._level:
            a, R_force = R_tilt.inverse().apply(a), R_tilt.inverse() @ R_OF
        k = self.scale
        p = add_scaled(self._p, R_force.apply(start.p_F), -k)
        v = add_scaled(self._v, R_force.apply(start.v_F), -k)
        return Predictor(start, p, v, scale(a, k), k, R_force, R_OF, self._X_IB)

    def _propagate(self, predictor: Predictor, state: Inertial) -> None:
        start, imu = predictor.start, self.imu
        assert imu
        if imu.rate_bias != self._front_end_rate_bias:
            # The front end has measured the bias at rest, and now subtracts it from the samples.
            self._front_end_rate_bias, self._rate_bias = imu.rate_bias, ZERO
            self.kalman.reset(RATE_BIAS, model.RATE_BIAS_AFTER_REST, coasts_too=True)
        dt = (state.stamp - start.stamp) / SECOND
        p, v, R = predictor.sensor(state)
        acceleration = scale(sub(v, self._v), 1 / dt)
        force = sub(acceleration, GRAVITY)
        noise = self._velocity_noise(imu, start, state, acceleration[2])
        # Acceleration that does not stand out from the noise would pull the scale towards zero.
        signal = sum([(a * dt) ** 2 / n for a, n in zip(acceleration, noise, strict=True)])
        scaled = acceleration if signal > model.GATE**2 else ZERO
        tilt_force = force if self._level else (0.0, 0.0, G)
        transition = kalman.inertial_transition(dt, R, force, tilt_force, scaled)
        turn_rate = R.angle_to(self._R) / dt
        self._p, self._v, self._rate = p, v, state.rate
        self._R = R @ Rotation.from_rate(self._rate_bias, -dt)
        angle_variance = state.angle_variance - start.angle_variance + model.RATE_NOISE**2 * dt
        self._propagate_covariance(transition, state.stamp, noise, angle_variance, turn_rate)

    def _velocity_noise(
        self, imu: ImuFrontEnd, start: Inertial, end: Inertial, climb: float
    ) -> Vector:
        """The variance that one step adds to each axis. `climb` is its upward acceleration."""
        dt, period = (end.stamp - start.stamp) / SECOND, imu.input.period
        variance = end.velocity_variance - start.velocity_variance + model.FORCE_NOISE**2 * dt
        for other in self._sensors.imus:
            # A jolt that a faster IMU felt may have fallen between our samples.
            if other.trusted and 1.5 * other.input.period < period:
                variance += other.jolt_variance(start.stamp, end.stamp)
        if period <= model.ALIASING_PERIOD:
            return (variance,) * 3
        vibration = max(imu.vibration, imu.block.force_noise if imu.block else 0.0)
        sample_noise = vibration * math.sqrt(SECOND / period)
        x, y, z = (min(share * sample_noise, model.MAX_ALIASING) for share in model.ALIASING)
        # Vertical acceleration that stands out from the vibration may itself be aliased vibration.
        suspect = min(max(abs(climb) - sample_noise, 0.0), sample_noise)
        z = math.hypot(z, min(model.ALIASED_THRUST * suspect, 2 * model.MAX_ALIASING))
        return vector(variance + noise**2 * dt for noise in (x, y, z))

    def _propagate_blind(self, stamp: int) -> None:
        dt = (stamp - self.stamp) / SECOND
        self._p, angle_variance = add_scaled(self._p, self._v, dt), model.TURN_NOISE**2 * dt
        # The autopilot's attitude may echo our pose, so it is used only while we sent none.
        if stamp - self._updated > MAX_GAP and self._sensors.attitude.topic:
            attitudes, R_BI = self._sensors.attitudes, self._X_BI.R
            before, after = attitude_near(attitudes, self.stamp), attitude_near(attitudes, stamp)
            if before and after:
                self._R = self._R @ (before @ R_BI).inverse() @ after @ R_BI
                angle_variance = model.AUTOPILOT_ATTITUDE_ERROR**2
        variance = model.MANOEUVRE_NOISE**2 * dt
        transition = kalman.free_transition(dt)
        self._propagate_covariance(transition, stamp, (variance,) * 3, angle_variance, 0.0)

    def _propagate_covariance(
        self, transition: Array, stamp: int, velocity: Vector, angle: float, turn_rate: float
    ) -> None:
        """`velocity` and `angle` are the variances that the IMU, or the lack of one, adds."""
        dt, self.stamp = (stamp - self.stamp) / SECOND, stamp
        drift, wander = model.DRIFT_NOISE * norm(self._v), model.JITTER_WALK * self.jitter.sigma
        noise = kalman.process_noise(
            dt,
            velocity=velocity,
            angle=angle,
            odometry_position=drift**2 * dt + wander**2,
            odometry_angle=(model.ATTITUDE_WALK**2 + (model.TURN_ERROR * turn_rate) ** 2) * dt,
            rate_bias=model.RATE_BIAS_WALK**2 * dt,
            force_bias=model.FORCE_BIAS_WALK**2 * dt,
        )
        self.kalman.propagate(transition, noise)


def _tilt_between(R_OB: Rotation, R_AB: Rotation) -> Vector:
    """The rotation vector from O's z axis to where the autopilot has up."""
    x, y, z = R_OB.apply(R_AB.inverse().apply(UP))
    sideways = math.hypot(x, y)
    return scale((-y, x, 0.0), math.atan2(sideways, z) / (sideways or 1))

"""One IMU's filter: it follows the odometry, and keeps coasts that do not."""

import math

import numpy as np

from ....geometry import Array, Pose, Rotation, Vector
from ....geometry.conventions import GRAVITY, G
from ....geometry.vector import UP, ZERO, add, add_scaled, norm, scale, sub, vector
from ....samples import SECOND
from ...history import attitude_near
from ...inertial import MAX_GAP, ImuFrontEnd, Inertial
from ...sensors import Sensors
from . import kalman, model
from .kalman import ATTITUDE, FORCE_BIAS, POSITION, RATE_BIAS, SCALE, TILT, VELOCITY, Kalman
from .predictor import Motion, Predictor, at_aircraft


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
        self._v = self._rate = self._rate_bias = self._force_bias = self.tilt = ZERO
        if R_AB := attitude_near(sensors.attitudes, stamp):
            x, y, z = X_OB.R.apply(R_AB.inverse().apply(UP))
            self.tilt = scale(
                (-y, x, 0.0), math.atan2(math.hypot(x, y), z) / (math.hypot(x, y) or 1)
            )
        self._first_tilt, self._removed_rate_bias = self.tilt, ZERO
        self.scale = 1.0
        self.tremble = model.MAX_TREMBLE / 2
        """The noise of a single pose, in metres."""
        sigmas = np.zeros(kalman.SIZE)
        sigmas[VELOCITY], sigmas[SCALE] = 10 * model.MANOEUVRE_NOISE, model.SCALE_ERROR
        sigmas[RATE_BIAS], sigmas[FORCE_BIAS] = model.RATE_BIAS, model.FORCE_BIAS
        sigmas[TILT] = model.AUTOPILOT_ATTITUDE_ERROR
        self.kalman = Kalman(np.diag(sigmas**2), stamp)
        self._updated, self._settled = stamp, stamp + model.SETTLING
        self._coast_variance = math.inf
        self._predictor: Predictor | None = None
        self._changed()

    @property
    def predictor(self) -> Predictor | None:
        """None unless the IMU covers the filter's stamp."""
        self._predictor = self._predictor or self._make_predictor()
        return self._predictor

    def expect(self, stamp: int) -> tuple[Motion, float, float]:
        """The aircraft at a later stamp, and the variances of its velocity and its angle."""
        predictor = self.predictor
        state = self.imu and self.imu.track.at(stamp)
        if predictor and state and state.run == predictor.start.run:
            start = predictor.start
            return (
                predictor.aircraft(state),
                self.velocity_variance + abs(state.velocity_variance - start.velocity_variance),
                abs(state.angle_variance - start.angle_variance),
            )
        dt = (stamp - self.stamp) / SECOND
        X_OI = Pose(add_scaled(self._p, self._v, dt), self._R)
        motion = at_aircraft(X_OI, self._v, self._rate, self._X_IB)
        variance = self.velocity_variance + model.MANOEUVRE_NOISE**2 * abs(dt)
        return motion, variance, model.TURN_NOISE**2 * abs(dt)

    def advance(self, stamp: int) -> None:
        """Propagates to a later stamp: in short steps on the IMU, and across a hole in one."""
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
        # It tracks the lowest third of the innovations, which even frequent steps cannot inflate.
        exceeded = math.hypot(*innovation[POSITION].tolist()) > 2 * self.tremble
        tremble = self.tremble * (1.1 if exceeded else 1 / 1.2)
        unsettled = model.MAX_TREMBLE / 2 * (self._settled - self.stamp) / model.SETTLING
        self.tremble = min(max(tremble, model.MIN_TREMBLE, unsettled), model.MAX_TREMBLE)
        attitude_variance = model.ATTITUDE_WALK**2 * model.FILTER_PERIOD / SECOND
        self._correct(self.kalman.update(innovation, self.tremble**2, attitude_variance))
        age = self.stamp - max(self.kalman.births) + model.FILTER_PERIOD // 2
        # After a hole, the first sharp coast is wanted as soon as there can be one.
        if age >= model.COAST_PERIOD or 16 * self.velocity_variance < self._coast_variance:
            self.kalman.start_coast(self.stamp)
            self._coast_variance = self.velocity_variance

    def note_rest(self) -> None:
        """An estimator that rests has nothing to settle."""
        if self._settled > self.stamp:
            self._settled, self.tremble = self.stamp, 2 * model.MIN_TREMBLE

    def step_by(self, step: Vector) -> None:
        """The odometry has corrected its position, which says nothing about its velocity."""
        self.kalman.steps[1:] += step
        self._move(step)

    def _move(self, step: Vector) -> None:
        correction = np.zeros(kalman.SIZE)
        correction[POSITION] = step
        self.kalman.shift(correction)
        self._correct(correction)

    def take_back(self, stamp: int, X_OB: Pose, bridged: bool, missed_bump: bool) -> None:
        """Ends a coast. It lives on among the others, so that the decision can be undone."""
        self.kalman.start_coast(stamp)
        self._coast_variance = self.velocity_variance
        if missed_bump:
            for part in (POSITION, VELOCITY):
                self.kalman.forget(part, model.BUMP_SPEED, coasts_too=True)
            self._changed()
        elif bridged:
            # The odometry has been moved onto a coast, so its position tells nothing new.
            p, R = self.expect(stamp)[0].X
            self._move(sub(X_OB.p, p))
            self.kalman.forget(POSITION, self.tremble)
            if self._level:
                # A level world cannot be tilted to fit, so what is left is its attitude's error.
                correction = np.zeros(kalman.SIZE)
                correction[3:5] = correction[TILT] = (X_OB.R @ R.inverse()).as_vector()[:2]
                self._correct(correction)

    def fall_back(self, birth: int) -> None:
        self._correct(self.kalman.fall_back(birth))

    def start_from(self, stamp: int, X_OB: Pose, v: Vector) -> None:
        """The aircraft is known to be here, with this velocity."""
        self.stamp, (self._p, self._R), self._v = stamp, X_OB @ self._X_BI, v
        for part in (POSITION, ATTITUDE, VELOCITY):
            self.kalman.forget(part, model.MIN_TREMBLE, coasts_too=True)
        self._changed()

    def least_scale_error(self) -> float:
        """How far the scale is from 1 for certain."""
        return abs(self.scale - 1) - 2 * math.sqrt(self.kalman.variances[0, SCALE])

    def unexplained_force(self) -> float:
        """In m/s². A filter that began on a runaway has taken it for tilt and bias."""
        x, y, _ = sub(self.tilt, self._first_tilt)
        return math.dist((G * y, -G * x, 0.0), scale(self._R.apply(self._force_bias), -1.0))

    def _inertial(self, stamp: int) -> Inertial | None:
        """Only what the IMU has really covered."""
        imu = self.imu
        covered = imu and imu.trusted and imu.track.last and imu.track.last.stamp >= stamp
        return imu.track.at(stamp) if imu and covered else None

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
        self._predictor = None

    def _make_predictor(self) -> Predictor | None:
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
        if imu.rate_bias != self._removed_rate_bias:
            self._removed_rate_bias, self._rate_bias = imu.rate_bias, ZERO
            self.kalman.forget(RATE_BIAS, model.RATE_BIAS_AFTER_REST, coasts_too=True)
        dt = (state.stamp - start.stamp) / SECOND
        p, v, R = predictor.sensor(state)
        acceleration = scale(sub(v, self._v), 1 / dt)
        force = sub(acceleration, GRAVITY)
        noise = self._velocity_noise(imu, start, state)
        # Acceleration that does not stand out from the noise would pull the scale towards zero.
        clear = (
            sum((a * dt) ** 2 / n for a, n in zip(acceleration, noise, strict=True)) > model.GATE**2
        )
        transition = kalman.inertial_transition(
            dt, R, force, force if self._level else (0.0, 0.0, G), acceleration if clear else ZERO
        )
        turn_rate = R.angle_to(self._R) / dt
        self._p, self._v, self._rate = p, v, state.rate
        self._R = R @ Rotation.from_rate(self._rate_bias, -dt)
        self._add_noise(
            transition,
            state.stamp,
            noise,
            state.angle_variance - start.angle_variance + model.RATE_NOISE**2 * dt,
            turn_rate,
        )

    def _velocity_noise(self, imu: ImuFrontEnd, start: Inertial, end: Inertial) -> Vector:
        """The variance that one step adds to each axis."""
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
        aliased = (min(share * sample_noise, model.MAX_ALIASING) for share in model.ALIASING)
        return vector(variance + noise**2 * dt for noise in aliased)

    def _propagate_blind(self, stamp: int) -> None:
        dt = (stamp - self.stamp) / SECOND
        self._p, angle_variance = add_scaled(self._p, self._v, dt), model.TURN_NOISE**2 * dt
        # The autopilot's attitude may echo our pose, so it serves only where we had none to send.
        if stamp - self._updated > MAX_GAP and self._sensors.attitude.topic:
            attitudes, R_BI = self._sensors.attitudes, self._X_BI.R
            before, after = attitude_near(attitudes, self.stamp), attitude_near(attitudes, stamp)
            if before and after:
                self._R = self._R @ (before @ R_BI).inverse() @ after @ R_BI
                angle_variance = model.AUTOPILOT_ATTITUDE_ERROR**2
        variance = model.MANOEUVRE_NOISE**2 * dt
        self._add_noise(kalman.free_transition(dt), stamp, (variance,) * 3, angle_variance, 0.0)

    def _add_noise(
        self, transition: Array, stamp: int, velocity: Vector, angle: float, turn_rate: float
    ) -> None:
        dt, self.stamp = (stamp - self.stamp) / SECOND, stamp
        drift = (model.DRIFT_NOISE * norm(self._v)) ** 2 * dt + (
            model.TREMBLE_WALK * self.tremble
        ) ** 2
        attitude = (model.ATTITUDE_WALK**2 + (model.TURN_ERROR * turn_rate) ** 2) * dt
        biases = model.RATE_BIAS_WALK**2 * dt, model.FORCE_BIAS_WALK**2 * dt
        noise = kalman.process_noise(dt, velocity, angle, drift, attitude, biases)
        self.kalman.propagate(transition, noise)

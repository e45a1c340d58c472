"""Preintegration: an IMU is summed once, so the motion between two stamps costs one subtraction."""

import math
from typing import NamedTuple

from ...geometry import Rotation, Vector
from ...geometry.vector import ZERO, add, add_scaled, lerp, scale, sub
from ...samples import SECOND
from ..history import History

# A shorter gap is interpolated. Across a longer one the IMU says nothing.
MAX_GAP = SECOND // 4
# The sums grow without bound; starting anew every four hours keeps micrometres in them.
MAX_RUN = 4 * 3600 * SECOND
# How quickly a multirotor's motion can change during a short gap.
GAP_JERK = 10.0  # m/s³
GAP_ANGULAR_ACCELERATION = 2.0  # rad/s²
# What a clipped sensor may have missed: 1 m/s in a 15 ms bump, and 35° in 0.1 s of a flip.
CLIPPED_FORCE_NOISE = 8.0  # m/s/√s
CLIPPED_RATE_NOISE = 2.0  # rad/√s

_new = tuple.__new__


class Inertial(NamedTuple):
    """The IMU, I, in a frame F that does not turn and has fallen freely since the stamp `run`.

    A run is a stretch of samples without a long gap. The variances are per axis, and are summed
    since the run began. `rate` is in I's axes, with its bias removed.
    """

    stamp: int
    run: int
    R_FI: Rotation
    v_F: Vector
    p_F: Vector
    rate: Vector
    force_F: Vector
    velocity_variance: float
    angle_variance: float


class InertialTrack:
    """Two states can be compared only if they have the same `run`; a long gap starts a new one."""

    def __init__(self) -> None:
        self._states: History[Inertial] = History()
        self.last: Inertial | None = None
        self._usual_dt = 0.0
        self._readings: tuple[Vector, ...] = ()
        """The rate and the force of the last three samples, the newest first."""

    def add(self, stamp: int, rate: Vector, force: Vector) -> Inertial:
        last = self.last
        if last and 0 < stamp - last.stamp <= MAX_GAP and stamp - last.run < MAX_RUN:
            # The trapezoidal rule, written out because this runs for every sample.
            then, run, R_FI, (vx, vy, vz), (px, py, pz), rate0, (ax, ay, az), var_v, var_a = last
            dt = (stamp - then) / SECOND
            h = dt / 2
            R_FI @= Rotation.from_rate(add(rate0, rate), h)
            fx, fy, fz = force_F = R_FI.apply(force)
            ux, uy, uz = v_F = vx + h * (ax + fx), vy + h * (ay + fy), vz + h * (az + fz)
            p_F = px + h * (vx + ux), py + h * (vy + uy), pz + h * (vz + uz)

            # The noise is measured on a − b − c + d of the last four samples. That cancels smooth
            # motion, and vibration that alternates and so integrates to nothing.
            rate1, force1, rate2, force2, rate3, force3 = self._readings
            self._readings = rate, force, rate1, force1, rate2, force2
            var_a += (math.dist(add(rate, rate3), add(rate1, rate2)) * h) ** 2 / 3
            var_v += (math.dist(add(force, force3), add(force1, force2)) * h) ** 2 / 3
            if dt > 2 * self._usual_dt:
                var_v += (GAP_JERK * dt * dt) ** 2
                var_a += (GAP_ANGULAR_ACCELERATION * dt * dt) ** 2
            self._usual_dt += 0.1 * (dt - self._usual_dt)
            state = _new(Inertial, (stamp, run, R_FI, v_F, p_F, rate, force_F, var_v, var_a))
        else:
            self._readings = (rate, force) * 3
            state = Inertial(stamp, stamp, Rotation(), ZERO, ZERO, rate, force, 0.0, 0.0)
        self._states.add(state)
        self.last = state
        return state

    def mark_clipped(self, state: Inertial, gyro: bool) -> Inertial:
        """Widens the newest state's variances. A wrong angle spoils the velocity too."""
        dt = self._usual_dt
        self.last = state = state._replace(
            velocity_variance=state.velocity_variance + CLIPPED_FORCE_NOISE**2 * dt,
            angle_variance=state.angle_variance + gyro * CLIPPED_RATE_NOISE**2 * dt,
        )
        self._states.replace_last(state)
        return state

    def covers(self, stamp: int) -> bool:
        return self.last is not None and self.last.stamp >= stamp

    def at(self, stamp: int) -> Inertial | None:
        """Interpolated, or extrapolated from the newest sample for up to `MAX_GAP`."""
        a = self._states.before(stamp)
        if a is None or a.stamp == stamp:
            return a
        dt, b = (stamp - a.stamp) / SECOND, self._states.after(stamp)
        if stamp - a.stamp > MAX_GAP or (b and b.run != a.run):
            return None
        if b:
            part = (stamp - a.stamp) / (b.stamp - a.stamp)
            rate, force_F = lerp(a.rate, b.rate, part / 2), lerp(a.force_F, b.force_F, part / 2)
            var_v = part * (b.velocity_variance - a.velocity_variance)
            var_a = part * (b.angle_variance - a.angle_variance)
        else:
            rate, force_F = a.rate, self._recent_force(a, stamp - a.stamp)
            var_v, var_a = (GAP_JERK * dt * dt) ** 2, (GAP_ANGULAR_ACCELERATION * dt * dt) ** 2
        R_FI, v_F = a.R_FI @ Rotation.from_rate(rate, dt), add_scaled(a.v_F, force_F, dt)
        p_F = add_scaled(a.p_F, add(a.v_F, v_F), dt / 2)
        var_v, var_a = a.velocity_variance + var_v, a.angle_variance + var_a
        return Inertial(stamp, a.run, R_FI, v_F, p_F, rate, force_F, var_v, var_a)

    def _recent_force(self, end: Inertial, duration: int) -> Vector:
        """The mean, since a single sample is mostly vibration."""
        start = self._states.before(end.stamp - duration)
        if start is None or start.run != end.run:
            return end.force_F
        return scale(sub(end.v_F, start.v_F), SECOND / (end.stamp - start.stamp))

    def average(self, start: int, end: Inertial) -> "Average | None":
        """Of the samples from `start` to `end`, or None if they do not cover it."""
        first = self._states.before(start)
        if first is None or first.run != end.run or first.stamp >= end.stamp:
            return None
        duration, turn = (end.stamp - first.stamp) / SECOND, first.R_FI.inverse() @ end.R_FI
        rate = scale(turn.as_vector(), 1 / duration)
        R_FI = first.R_FI @ Rotation.from_rate(rate, duration / 2)
        return Average(
            rate,
            R_FI.inverse().apply(scale(sub(end.v_F, first.v_F), 1 / duration)),
            math.sqrt((end.angle_variance - first.angle_variance) / duration),
            math.sqrt((end.velocity_variance - first.velocity_variance) / duration),
            duration,
        )

    def longest_interval(self, start: int, end: int) -> int:
        stamps = [state.stamp for state in self._states.between(start - MAX_GAP, end)]
        return max(map(int.__sub__, stamps[1:], stamps), default=0)


class Average(NamedTuple):
    """Mean readings in I's axes, and their noise densities in rad/√s and m/s/√s."""

    rate: Vector
    force: Vector
    rate_noise: float
    force_noise: float
    seconds: float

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
# How briskly a multirotor changes what the IMU would have read in a gap.
GAP_JERK = 10.0  # m/s³
GAP_ANGULAR_ACCELERATION = 2.0  # rad/s²
# What a clipped sensor may have missed: 1 m/s in a 15 ms bump, and 35° in 0.1 s of a flip.
CLIPPED_FORCE_NOISE = 8.0  # m/s/√s
CLIPPED_RATE_NOISE = 2.0  # rad/√s

_new = tuple.__new__


class Inertial(NamedTuple):
    """The IMU, I, in a frame F that does not turn and has fallen freely since the stamp `run`.

    The variances are per axis, and are sums too. `rate` is in I's axes, without its bias.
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
        self._period = 0.0
        self._readings: tuple[tuple[float, ...], ...] = ()

    def add(self, stamp: int, rate: Vector, force: Vector) -> Inertial:
        last, reading = self.last, rate + force
        if last and 0 < stamp - last.stamp <= MAX_GAP and stamp - last.run < MAX_RUN:
            # The trapezoidal rule, written out because this runs for every sample.
            then, run, R_FI, (vx, vy, vz), (px, py, pz), rate0, (ax, ay, az), var_v, var_a = last
            dt = (stamp - then) / SECOND
            h = dt / 2
            R_FI @= Rotation.from_rate(add(rate0, rate), h)
            fx, fy, fz = force_F = R_FI.apply(force)
            ux, uy, uz = v_F = vx + h * (ax + fx), vy + h * (ay + fy), vz + h * (az + fz)
            p_F = px + h * (vx + ux), py + h * (vy + uy), pz + h * (vz + uz)

            # a − b − c + d of four samples cancels smooth motion, and vibration that sums to
            # nothing. It leaves four times the variance of each of three axes.
            a, (b, c, d) = reading, self._readings
            self._readings = a, b, c
            x, y, z = (
                a[0] - b[0] - c[0] + d[0],
                a[1] - b[1] - c[1] + d[1],
                a[2] - b[2] - c[2] + d[2],
            )
            var_a += (x * x + y * y + z * z) * h * h / 3
            x, y, z = (
                a[3] - b[3] - c[3] + d[3],
                a[4] - b[4] - c[4] + d[4],
                a[5] - b[5] - c[5] + d[5],
            )
            var_v += (x * x + y * y + z * z) * h * h / 3
            if dt > 2 * self._period:
                var_v += (GAP_JERK * dt * dt) ** 2
                var_a += (GAP_ANGULAR_ACCELERATION * dt * dt) ** 2
            self._period += 0.1 * (dt - self._period)
            state = _new(Inertial, (stamp, run, R_FI, v_F, p_F, rate, force_F, var_v, var_a))
        else:
            self._readings = (reading,) * 3
            state = Inertial(stamp, stamp, Rotation(), ZERO, ZERO, rate, force, 0.0, 0.0)
        self._states.add(state)
        self.last = state
        return state

    def mark_clipped(self, state: Inertial, gyro: bool) -> Inertial:
        """Widens the newest state's variances. A wrong angle spoils the velocity too."""
        dt = self._period
        self.last = state = state._replace(
            velocity_variance=state.velocity_variance + CLIPPED_FORCE_NOISE**2 * dt,
            angle_variance=state.angle_variance + gyro * CLIPPED_RATE_NOISE**2 * dt,
        )
        self._states.replace_last(state)
        return state

    def at(self, stamp: int) -> Inertial | None:
        """Interpolated, or carried on from the newest sample for up to `MAX_GAP`."""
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
        return Inertial(
            stamp,
            a.run,
            a.R_FI @ Rotation.from_rate(rate, dt),
            add_scaled(a.v_F, force_F, dt),
            add_scaled(add_scaled(a.p_F, a.v_F, dt), force_F, dt * dt / 2),
            rate,
            force_F,
            a.velocity_variance + var_v,
            a.angle_variance + var_a,
        )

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

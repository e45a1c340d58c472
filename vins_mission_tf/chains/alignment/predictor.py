"""Carries the last VINS pose forward. It follows VINS, and estimates only velocity and a bias."""

from typing import NamedTuple

from ...geometry import Pose, Vector
from ...geometry.conventions import GRAVITY
from ...geometry.vector import ZERO, add, add_scaled, clip, scale, sub
from ...samples import SECOND
from ..inertial import Inertial

# Residuals are summed over at least this long, so fast odometry's noise does not become velocity.
MIN_INTERVAL = 0.06
VELOCITY_TIME = 0.2
BIAS_TIME = 2.5
# Without an IMU of its own, VINS's world tilts as it drifts, and gravity leaks into the bias.
MAX_BIAS, MAX_TILTING_BIAS = 1.5, 3.5
# The most acceleration that the odometry may add to the IMU's. A runaway cannot drag us along.
MAX_PULL = 0.6
# A slow IMU on a shaking frame needs more, or its own noise would carry us off.
PULL_PER_NOISE = 4.0
# After the IMU has been away, the velocity is taken from the odometry unclipped for this long.
SETTLING_TIME = 0.45


class Motion(NamedTuple):
    """The aircraft at one stamp."""

    X_MB: Pose
    v_M: Vector
    rate_B: Vector


class Predictor:
    def __init__(self, stamp: int, X_MB: Pose, state: Inertial | None, level: bool) -> None:
        """`level` tells that VINS's world is gravity aligned."""
        self._bias_M, self._max_bias = ZERO, MAX_BIAS if level else MAX_TILTING_BIAS
        self._residual, self._interval = ZERO, 0.0
        self._settling = 0.0
        self._anchor(stamp, Motion(X_MB, ZERO, ZERO), state)

    def _anchor(self, stamp: int, motion: Motion, state: Inertial | None) -> None:
        self.stamp, self.motion, self.state = stamp, motion, state
        if state:
            (p_M, R_MB), v_M, _ = motion
            self.R_MF = R_MB @ state.R_FB.inverse()
            self._p0 = sub(p_M, self.R_MF.apply(state.p_F))
            self._v0 = sub(v_M, self.R_MF.apply(state.v_F))
            self._gravity = add(GRAVITY, self._bias_M)

    def reaches(self, state: Inertial) -> bool:
        """Whether the IMU was unbroken between the last pose and `state`."""
        return self.state is not None and state.run == self.state.run

    def predict(self, state: Inertial) -> Motion:
        """Backwards too: an IMU on a serial link can trail odometry that comes at IMU rate."""
        stamp, _, R_FB, v_F, p_F, rate_B, _ = state
        dt, R_MF = (stamp - self.stamp) / SECOND, self.R_MF
        v_fall = add_scaled(self._v0, self._gravity, dt)
        p_fall = add_scaled(self._p0, add(self._v0, v_fall), dt / 2)
        X_MB = Pose(add(p_fall, R_MF.apply(p_F)), R_MF @ R_FB)
        return Motion(X_MB, add(v_fall, R_MF.apply(v_F)), rate_B)

    def coast(self, dt: float) -> Motion:
        """The prediction without an IMU."""
        (p_M, R_MB), v_M, rate_B = self.motion
        return Motion(Pose(add_scaled(p_M, v_M, dt), R_MB), v_M, rate_B)

    def restart(self, stamp: int, motion: Motion, state: Inertial | None) -> None:
        """Takes a pose whose distance from the last one says nothing about velocity."""
        self._residual, self._interval = ZERO, 0.0
        if not (state and self.reaches(state) and 0 < stamp - self.stamp < SETTLING_TIME * SECOND):
            self._settling = SETTLING_TIME
        self._anchor(stamp, motion, state)

    def correct(
        self, stamp: int, X_MB: Pose, predicted: Motion, state: Inertial | None, noise: float
    ) -> Vector | None:
        """Takes the next pose. Now and then returns the velocity by which it outran the IMU."""
        dt = (stamp - self.stamp) / SECOND
        inertial = state is not None and self.reaches(state)
        v_M, rate_B, disagreement = predicted.v_M, predicted.rate_B, None
        if not inertial:
            self._settling = SETTLING_TIME
            rate_B = scale((self.motion.X_MB.R.inverse() @ X_MB.R).as_vector(), 1 / dt)
        self._residual = add(self._residual, sub(X_MB.p, predicted.X_MB.p))
        self._interval += dt
        if self._interval >= MIN_INTERVAL:
            interval = self._interval
            change = scale(self._residual, 1 / interval)
            gain = min(1.0, interval / VELOCITY_TIME)
            if inertial and self._settling > 0.0:
                self._settling -= interval
                change = scale(change, gain)
            elif inertial:
                disagreement = change
                pull = max(MAX_PULL, PULL_PER_NOISE * noise)
                change = clip(scale(change, gain), pull * interval)
                self._bias_M = clip(add_scaled(self._bias_M, change, 1 / BIAS_TIME), self._max_bias)
            v_M = add(v_M, change)
            self._residual, self._interval = ZERO, 0.0
        self._anchor(stamp, Motion(X_MB, v_M, rate_B), state)
        return disagreement

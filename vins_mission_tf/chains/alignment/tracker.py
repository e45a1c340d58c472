"""Follows the odometry in the mission frame, across spikes, jumps and restarts of VINS."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from ...geometry import Pose, Rotation
from ...geometry.vector import ZERO, norm
from ...samples import SECOND
from ...settings import Rig
from ...settings.mission import Guard
from ..inertial import Inertial
from .guards import FreezeGuard, LostError, RotationGuard, RunawayGuard
from .imus import Imus
from .latch import Latch, level_pose
from .predictor import Motion, Predictor

# The shortest restart of VINS leaves a gap of 0.37 s.
RESTART_GAP = 0.35
MAX_BRIDGE = 1.2
MAX_RESETS, RESET_WINDOW = 3, 5 * SECOND
MAX_NEW_WORLD_TILT = math.radians(10)
# How wrong the IMU's acceleration may be, and how hard an aircraft without one may accelerate.
IMU_ERROR, MANOEUVRE = 0.15, 4.0

TURN_TOLERANCE = math.radians(3.5)
TURN_TOLERANCE_PER_TURN = 0.3
NOISE_SIGMAS = 4.0
BLIND_TURN_RATE = 6.0
SAME_PLACE, SAME_ATTITUDE = 0.03, math.radians(1)


class RewoundError(LostError):
    """Time went back to before the latch, as when a bag loops."""


class Expectation(NamedTuple):
    """Where the next pose should be, and how far off it may be in metres and radians.

    `obstacle` says why this is not sure enough to carry the frame across a jump.
    """

    motion: Motion
    distance: float
    angle: float
    obstacle: str = ""
    continuous: bool = True

    def admits(self, X_MB: Pose) -> bool:
        p, R = self.motion.X_MB
        return math.dist(X_MB.p, p) <= self.distance and X_MB.R.angle_to(R) <= self.angle


class _Jump(NamedTuple):
    """A pose that did not fit: `X_MW` would make it fit. The next pose shows which was right."""

    X_MW: Pose
    size: str
    gap: float
    obstacle: str


class Tracker:
    def __init__(
        self,
        latch: Latch,
        imus: Imus,
        rig: Rig,
        limits: Guard,
        stood_still: Callable[[int, int], bool],
        report: Callable[[int, str, str], None],
    ) -> None:
        self.latch, self.X_MW = latch, latch.X_MW
        self.predictor = Predictor(
            latch.stamp, Pose(R=latch.R_MB), imus.at(latch.stamp), rig.gravity_aligned
        )
        self.world_since = 0
        self.bridged_variance = 0.0
        self._imus, self._rig, self._limits = imus, rig, limits
        self._stood_still, self._report = stood_still, report
        self._jump: _Jump | None = None
        self._resets: deque[int] = deque(maxlen=MAX_RESETS)
        self._freeze = FreezeGuard(imus)
        self._clear_guards()

    def _clear_guards(self) -> None:
        self._runaway, self._rotation = RunawayGuard(), RotationGuard()

    def update(self, stamp: int, X_WS: Pose, X_WB: Pose, period: float) -> bool:
        """Whether the pose was taken; `predictor.motion` then holds it. Raises LostError."""
        state = self._imus.at(stamp)
        expected = self._expect(stamp, X_WS, state, period)
        if self._freeze.suspects(stamp, X_WS, norm(expected.motion.v_M)):
            return False
        X_MB = self.X_MW @ X_WB
        if expected.admits(X_MB):
            if self._jump:
                self._report(stamp, "spike", f"dropped a pose {self._jump.size} off")
            self._jump = None
            self._take(stamp, X_MB, expected, state)
            return True
        if stamp < self.latch.stamp and stamp <= self.predictor.stamp:
            raise RewoundError("time went back to before the latch")
        return self._doubt(stamp, X_WB, expected, state)

    def _expect(self, stamp: int, X_WS: Pose, state: Inertial | None, period: float) -> Expectation:
        predictor, max_step = self.predictor, self._limits.max_step
        dt = (stamp - predictor.stamp) / SECOND
        last, speed = predictor.motion.X_MB, norm(predictor.motion.v_M)
        gap = not 0.0 < dt < max(RESTART_GAP, 2.5 * period)
        if (gap or self._jump) and dt > 0.0 and self._stood_still(predictor.stamp, stamp):
            return Expectation(
                Motion(last, ZERO, ZERO), SAME_PLACE, SAME_ATTITUDE, continuous=False
            )
        # A new world begins at the aircraft, so there even a small step may be a restart.
        suspect = gap and norm(X_WS.p) < 0.3 + 0.8 * speed

        if state and predictor.reaches(state) and dt > 0.0:
            motion = predictor.predict(state)
            turned = motion.X_MB.R.angle_to(last.R)
            angle = TURN_TOLERANCE + TURN_TOLERANCE_PER_TURN * turned
            angle += NOISE_SIGMAS * self._imus.noise.angle * math.sqrt(dt)
            if suspect:
                max_step, angle = min(SAME_PLACE + IMU_ERROR * dt * dt / 2, max_step), angle / 2
            too_long = dt > MAX_BRIDGE + 1.5 * period
            obstacle = f"the IMU cannot bridge {dt:.1f} s" if too_long else ""
            return Expectation(motion, max_step, angle, obstacle, continuous=not gap)

        if not 0.0 < dt <= MAX_BRIDGE:
            # Only a clock that stepped can explain this, and then hardly any time has passed.
            dt = 2 * period
        distance = (SAME_PLACE if suspect else max_step + MANOEUVRE * dt * dt / 2) + speed * period
        angle = TURN_TOLERANCE + (0.0 if suspect else BLIND_TURN_RATE * min(dt, RESTART_GAP / 2))
        return Expectation(
            predictor.coast(dt), distance, angle, "there is no IMU to bridge it", not gap
        )

    def _take(self, stamp: int, X_MB: Pose, expected: Expectation, state: Inertial | None) -> None:
        predictor, noise = self.predictor, self._imus.noise
        if not (expected.continuous and state and predictor.reaches(state)):
            self._clear_guards()
        if not expected.continuous:
            predictor.restart(stamp, expected.motion._replace(X_MB=X_MB), state)
        elif disagreement := predictor.correct(stamp, X_MB, expected.motion, state, noise.velocity):
            self._runaway.check(stamp, disagreement, noise)
            self._rotation.check(stamp, X_MB.R, predictor.R_MF, noise.angle)
        if (speed := norm(predictor.motion.v_M)) > self._limits.max_speed:
            raise LostError(f"runaway: {speed:.0f} m/s is above guard.max_speed")

    def _doubt(self, stamp: int, X_WB: Pose, expected: Expectation, state: Inertial | None) -> bool:
        jump, X_MB = self._jump, self.X_MW @ X_WB
        p, R = expected.motion.X_MB
        # The second pose of a new world is judged as an ordinary step from the first.
        as_step = expected._replace(
            distance=self._limits.max_step, angle=max(expected.angle, TURN_TOLERANCE)
        )
        if jump and (jump.obstacle or as_step.admits(jump.X_MW @ X_WB)):
            self._reset(stamp, jump, X_WB, expected, state)
            return True
        size = f"{math.dist(X_MB.p, p):.2f} m and {math.degrees(X_MB.R.angle_to(R)):.0f}°"
        gap = (stamp - self.predictor.stamp) / SECOND
        if expected.continuous and X_MB.R.angle_to(R) <= expected.angle:
            # Only the position jumped, and VINS knows its attitude better than the gyro does.
            R = X_MB.R
        self._jump = _Jump(Pose(p, R) @ X_WB.inverse(), size, gap, expected.obstacle)
        return False

    def _reset(
        self, stamp: int, jump: _Jump, X_WB: Pose, expected: Expectation, state: Inertial | None
    ) -> None:
        what = f"the odometry jumped {jump.size} after {jump.gap:.2f} s"
        obstacle, R_MW = jump.obstacle, jump.X_MW.R
        if len(self._resets) == MAX_RESETS and stamp - self._resets[0] < RESET_WINDOW:
            obstacle = "it keeps jumping"
        if self._rig.gravity_aligned:
            if R_MW.tilt() > MAX_NEW_WORLD_TILT:
                obstacle = obstacle or "its new world is not level"
            R_MW = Rotation.from_yaw(R_MW.turn_about_z())
        if obstacle:
            self._report(stamp, "reset", what)
            raise LostError(f"jump: {what}, and {obstacle}")

        self.X_MW = level_pose(R_MW, X_WB.p, jump.X_MW.apply(X_WB.p))
        self._jump, self.world_since = None, stamp
        self._resets.append(stamp)
        if expected.motion.v_M != ZERO:
            self.bridged_variance += (IMU_ERROR * jump.gap**2) ** 2
        self._take(stamp, self.X_MW @ X_WB, expected._replace(continuous=False), state)
        self._report(stamp, "reset", f"{what}; the mission frame carries on")

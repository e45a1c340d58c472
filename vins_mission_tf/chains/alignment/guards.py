"""Tests that a healthy odometry passes. The judges are the raw gyro and accelerometer."""

import math
from collections import deque
from statistics import median

from ...geometry import Pose, Rotation, Vector
from ...geometry.vector import norm
from ...samples import SECOND
from .imus import Imus
from .noise import Noise


class LostError(Exception):
    """The odometry cannot be trusted any more. The text opens with a word for the fault."""


class RunawayGuard:
    """A median ignores the single steps that healthy VINS makes, and sees a steady pull.

    The pull must also exceed the odometry's usual trembling, which grows where features are far.
    """

    WINDOW = 0.49 * SECOND
    MIN_SAMPLES = 5
    MAX_VELOCITY = 0.62
    VELOCITY_PER_NOISE = 3.0
    ALIASED_TRUST = 0.45
    TREMBLE_SAMPLES = 20

    def __init__(self) -> None:
        self._recent: deque[tuple[int, Vector]] = deque()
        self._trembles: deque[float] = deque(maxlen=self.TREMBLE_SAMPLES)

    def check(self, stamp: int, disagreement: Vector, noise: Noise) -> None:
        recent = self._recent
        if recent:
            self._trembles.append(math.dist(disagreement, recent[-1][1]))
        recent.append((stamp, disagreement))
        while len(recent) > self.MIN_SAMPLES and stamp - recent[0][0] > self.WINDOW:
            recent.popleft()
        if len(recent) < self.MIN_SAMPLES or norm(disagreement) < self.MAX_VELOCITY / 2:
            return
        x, y, z = map(median, zip(*(v for _, v in recent), strict=True))
        speed = math.hypot(x, y, z * self.ALIASED_TRUST if noise.aliased else z)
        usual = max(self.VELOCITY_PER_NOISE * noise.velocity, median(self._trembles))
        if speed > max(self.MAX_VELOCITY, usual):
            raise LostError(f"runaway: the odometry outruns the accelerometer by {speed:.2f} m/s")


class RotationGuard:
    """VINS and the gyro must turn alike, so `R_MF` must stay put. Gyros err more in brisk turns."""

    WINDOW = 2 * SECOND
    TOLERANCE = math.radians(6)
    TOLERANCE_PER_TURN = 0.15
    ANGLE_PER_NOISE = 5.0
    PERSISTENCE = 3

    def __init__(self) -> None:
        self._recent: deque[tuple[int, Rotation, float]] = deque()
        self._R_MB: Rotation | None = None
        self._turned = 0.0
        self._failures = 0

    def check(self, stamp: int, R_MB: Rotation, R_MF: Rotation, noise: float) -> None:
        self._turned += R_MB.angle_to(self._R_MB or R_MB)
        self._R_MB = R_MB
        self._recent.append((stamp, R_MF, self._turned))
        while stamp - self._recent[0][0] > self.WINDOW:
            self._recent.popleft()
        # A tilt that is undone again within the window shows only against its middle.
        starts = (
            self._recent[0],
            self._recent[len(self._recent) // 2],
            self._recent[-len(self._recent) // 4],
        )
        error, allowed = max(
            ((R_MF.angle_to(then), self._allowed(turned)) for _, then, turned in starts),
            key=lambda pair: pair[0] - pair[1],
        )
        self._failures = self._failures + 1 if error > allowed + self.ANGLE_PER_NOISE * noise else 0
        if self._failures >= self.PERSISTENCE:
            raise LostError(
                f"rotation: the odometry and the gyro disagree by {math.degrees(error):.0f}°; "
                "check mount.rpy_deg, above all its yaw"
            )

    def _allowed(self, turned_then: float) -> float:
        return self.TOLERANCE + self.TOLERANCE_PER_TURN * (self._turned - turned_then)


class FreezeGuard:
    """The odometry stays put while the aircraft travels; or repeats exactly while it trembles."""

    PATIENCE = SECOND // 6
    RADIUS = 0.003
    MIN_SPEED, MIN_TRAVEL = 0.25, 0.02
    MIN_TURN = math.radians(0.5)

    def __init__(self, imus: Imus) -> None:
        self._imus = imus
        self._place = self._last = Pose((math.inf, 0.0, 0.0))
        self._arrived = self._changed = self._suspected = 0
        self._speed = 0.0

    def suspects(self, stamp: int, X_WS: Pose, speed: float) -> bool:
        """Takes the source's own pose, and the speed that we expect of it."""
        # A poor IMU can miss a touchdown, so then only an exact repeat counts.
        noise = self._imus.noise
        poor = not self._imus.active or noise.slow or noise.velocity > self.MIN_SPEED / 2
        radius = 0.0 if poor else self.RADIUS
        elapsed = (stamp - self._arrived) / SECOND
        if (step := math.dist(X_WS.p, self._place.p)) > radius:
            self._speed = step / elapsed if 0.0 < elapsed < 1.0 else 0.0
            self._place, self._arrived, elapsed = X_WS, stamp, 0.0
        if self._last != X_WS:
            self._last, self._changed = X_WS, stamp
        # The odometry was travelling, and we expect that it still is.
        speed = min(speed, self._speed)
        stuck = speed > self.MIN_SPEED and speed * elapsed > self.MIN_TRAVEL
        if not (stuck or (stamp > self._changed and self._imu_moves(stamp))):
            self._suspected = 0
            return False
        self._suspected = self._suspected or stamp
        if stamp - self._suspected > self.PATIENCE:
            raise LostError("frozen: the odometry stays at one pose while the aircraft moves")
        return True

    def _imu_moves(self, stamp: int) -> bool:
        start = max(self._changed, stamp - SECOND)
        a, b = self._imus.at(start), self._imus.at(stamp)
        if a and b and a.run == b.run and a.R_FB.angle_to(b.R_FB) > self.MIN_TURN:
            return True
        return self._imus.shaken(max(start, stamp - SECOND // 5), stamp)

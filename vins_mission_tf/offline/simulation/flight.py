"""A multirotor that rests on a slope, takes off, and weaves and turns. A seed chooses it all."""

import math
import random
from dataclasses import dataclass, field

from ...geometry import Pose, Rotation, Vector
from ...geometry.conventions import R_FLU_OPTICAL, G
from ...geometry.vector import UP, add, add_scaled, scale, sub, vector
from .manoeuvres import TAKE_OFF_TIME, Manoeuvre, ease
from .wind import Wind, calm

_STEP = 1e-3  # s, for velocity and acceleration by differences


@dataclass
class Flight:
    """The truth is in ENU, with its origin at the resting aircraft. Times are in seconds."""

    seed: int = 0
    duration: float = 20.0
    rest: float = 3.0
    motion: str = "fly"
    gravity_aligned: bool = True
    sensor: bool = False
    """A lidar in place of VINS: the poses are the mount's own, and its IMU reads in g."""
    mount_xyz: Vector = (0.15, 0.02, -0.04)
    mount_rpy_deg: Vector = (0.0, 20.0, 0.0)
    imu_rate: int = 200
    attitude_rate: int = 50
    odometry_rate: int = 20
    latency: float = 0.06
    noise: float = 1.0
    """Scales every noise and bias; 0 gives perfect sensors."""
    manoeuvre: Manoeuvre | None = None
    """Flown in place of the weaving."""
    drag: float = 0.0
    """The air's braking, in m/s² per m/s. The aircraft leans into it."""
    wind: Wind = calm
    witnesses: bool = False
    """Whether its bag has a barometer, GNSS and a second odometry."""
    _waves: list[list[tuple[float, float, float]]] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        uniform = random.Random(self.seed).uniform
        self._ground = (uniform(-0.12, 0.12), uniform(-0.12, 0.12))
        self.start_yaw = uniform(-math.pi, math.pi)
        size = {"fly": 1.0, "hover": 0.02}.get(self.motion, 0.0)

        def waves(amplitude: float) -> list[tuple[float, float, float]]:
            """Two sine waves, each as amplitude, angular frequency and phase."""
            slow = (amplitude * uniform(0.6, 1.0), uniform(0.5, 0.9), uniform(0, math.tau))
            quick = (amplitude * uniform(0.05, 0.12), uniform(1.8, 3.0), uniform(0, math.tau))
            return [slow, quick]

        turning = 1.0 if self.motion == "yaw" else size
        self._waves = [
            waves(1.5 * size),
            waves(1.5 * size),
            waves(0.4 * size),
            waves(0.6 * turning),
        ]
        self._height = 1.5 if size else 0.0
        self._turn_rate = turning * math.copysign(uniform(0.45, 0.6), uniform(-1, 1))
        if self.motion == "yaw":
            self._ground = (0.0, 0.0)

    @property
    def X_B_LINK(self) -> Pose:
        return Pose(self.mount_xyz, Rotation.from_rpy_deg(*self.mount_rpy_deg))

    @property
    def X_BC(self) -> Pose:
        return self.X_B_LINK @ Pose(R=R_FLU_OPTICAL)

    def airborne(self, t: float) -> float:
        """0 on the ground, rising smoothly to 1 in the air."""
        landing = self.manoeuvre.landed(t - self.rest) if self.manoeuvre else 0.0
        return ease((t - self.rest) / TAKE_OFF_TIME) * (1 - landing)

    def motors_on(self, t: float) -> bool:
        """From a second before each take-off to a second after each landing."""
        return self.motion in ("fly", "hover") and max(map(self.airborne, (t - 1, t, t + 1))) > 0

    def _wave(self, index: int, t: float) -> float:
        (a, w, phase), (b, v, shift) = self._waves[index]
        return a * math.sin(w * t + phase) + b * math.sin(v * t + shift)

    def position(self, t: float) -> Vector:
        flown = self._flown(t)
        return add(flown, self.manoeuvre.pushed(t - self.rest)) if self.manoeuvre else flown

    def _flown(self, t: float) -> Vector:
        """The part of the motion that the rotors make."""
        if self.manoeuvre:
            return add_scaled(
                self.manoeuvre.path(t - self.rest), UP, self._height * self.airborne(t)
            )
        p = (self._wave(0, t), self._wave(1, t), self._height + self._wave(2, t))
        return scale(p, self.airborne(t))

    def velocity(self, t: float) -> Vector:
        return scale(sub(self.position(t + _STEP), self.position(t - _STEP)), 0.5 / _STEP)

    def _thrust(self, t: float) -> Vector:
        a, b, c = self._flown(t - _STEP), self._flown(t), self._flown(t + _STEP)
        acceleration = vector((a[i] - 2 * b[i] + c[i]) / _STEP**2 for i in range(3))
        airspeed = add_scaled(scale(sub(c, a), 0.5 / _STEP), self.wind(t), -self.airborne(t))
        return add_scaled(add_scaled(acceleration, UP, G), airspeed, self.drag)

    def pose(self, t: float) -> Pose:
        """`X_AB`. In the air the thrust lies along the aircraft's z axis."""
        airborne = self.airborne(t)
        turned = airborne * (self._wave(3, t) + self._turn_rate * (t - self.rest))
        if self.manoeuvre:
            turned = self.manoeuvre.yaw(t - self.rest)
        R_AH = Rotation.from_yaw(self.start_yaw + turned)
        x, y, z = R_AH.inverse().apply(self._thrust(t))
        roll = (1 - airborne) * self._ground[0] - math.atan2(y, math.hypot(x, z))
        roll += self.manoeuvre.roll(t - self.rest) if self.manoeuvre else 0.0
        pitch = (1 - airborne) * self._ground[1] + math.atan2(x, z)
        R_HB = Rotation.from_rate((0.0, pitch, 0.0)) @ Rotation.from_rate((roll, 0.0, 0.0))
        return Pose(self.position(t), R_AH @ R_HB)

"""Takes out the acceleration that an IMU feels only because it sits off the aircraft's origin."""

from ...geometry import Vector
from ...geometry.vector import add, cross, lerp, norm, scale, sub

# Added to the accelerometer's noise in quadrature, this share raises it by 4 %.
NOISE_SHARE = 0.3
MIN_FORCE_NOISE = 0.002
MAX_SMOOTHING = 0.2


class Lever:
    """The angular acceleration comes from the gyro, smoothed just enough to add little noise."""

    def __init__(self, p_BI: Vector) -> None:
        self._p_BI = p_BI
        self._smoothing = 0.0
        self._once: Vector | None = None
        self._twice: Vector = (0.0, 0.0, 0.0)

    def tune(self, rate_noise: float, force_noise: float, dt: float) -> None:
        """Two poles of time constant τ leave a derivative with variance σ²·dt / 4τ³."""
        ratio = norm(self._p_BI) * rate_noise / (NOISE_SHARE * max(force_noise, MIN_FORCE_NOISE))
        self._smoothing = min((ratio * ratio * dt / 4) ** (1 / 3), MAX_SMOOTHING)

    def acceleration(self, rate_B: Vector, dt: float) -> Vector:
        """α × r + ω × (ω × r). A `dt` of zero starts anew."""
        if self._once is None or not dt:
            self._once = self._twice = rate_B
            dt = 1.0
        span = self._smoothing + dt
        self._once = lerp(self._once, rate_B, dt / span)
        alpha = scale(sub(self._once, self._twice), 1 / span)
        self._twice = lerp(self._twice, self._once, dt / span)
        return add(cross(alpha, self._p_BI), cross(rate_B, cross(rate_B, self._p_BI)))

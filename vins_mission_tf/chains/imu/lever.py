"""Takes out the acceleration that an IMU feels only because it sits off the aircraft's origin."""

from ...geometry import Vector
from ...geometry.vector import ZERO, add, add_scaled, cross, norm, sub

# Added to the accelerometer's noise in quadrature, this share raises it by 4 %.
NOISE_SHARE = 0.3
MIN_FORCE_NOISE = 0.002  # m/s², below any real accelerometer's
MAX_SMOOTHING = 0.2  # s, beyond which real manoeuvres would be smoothed away


class Lever:
    """The angular acceleration comes from the gyro, smoothed just enough to add little noise."""

    def __init__(self, p_BI: Vector) -> None:
        """All vectors are in one set of axes that is fixed to the aircraft."""
        self._p_BI = p_BI
        self._smoothing = 0.0
        self._rate = self._alpha = ZERO

    def tune(self, rate_noise: float, force_noise: float, dt: float) -> None:
        """Two poles of time constant τ leave a derivative with variance σ²·dt / 4τ³."""
        ratio = norm(self._p_BI) * rate_noise / (NOISE_SHARE * max(force_noise, MIN_FORCE_NOISE))
        self._smoothing = min((ratio * ratio * dt / 4) ** (1 / 3), MAX_SMOOTHING)

    def acceleration(self, rate: Vector, dt: float) -> Vector:
        """α × r + ω × (ω × r). A `dt` of zero starts anew."""
        if dt:
            # An alpha-beta tracker is those two poles, in a form that can be retuned as it runs.
            pole = self._smoothing / (self._smoothing + dt)
            error = sub(rate, add_scaled(self._rate, self._alpha, dt))
            self._rate = add_scaled(rate, error, -pole * pole)
            self._alpha = add_scaled(self._alpha, error, (1 - pole) ** 2 / dt)
        else:
            self._rate, self._alpha = rate, ZERO
        return add(cross(self._alpha, self._p_BI), cross(rate, cross(rate, self._p_BI)))

"""Takes out the acceleration that an IMU feels only because it sits off the aircraft's origin."""

from ...geometry import Vector
from ...geometry.vector import ZERO, add, cross, norm

# Added to the accelerometer's noise in quadrature, this share raises it by 4 %.
NOISE_SHARE = 0.3
MIN_FORCE_NOISE = 0.002  # m/s², below any real accelerometer's
MAX_SMOOTHING = 0.2  # s, beyond which real manoeuvres would be smoothed away


class Lever:
    """The angular acceleration comes from the gyro, smoothed just enough to add little noise."""

    def __init__(self, p_BI: Vector) -> None:
        """All vectors are in one set of axes that is fixed to the aircraft."""
        self._p_BI = p_BI
        self._smoothing_s = 0.0
        self._rate = self._alpha = ZERO

    def tune(self, rate_noise: float, force_noise: float, dt: float) -> None:
        """Two poles of time constant τ leave a derivative with variance σ²·dt / 4τ³."""
        ratio = norm(self._p_BI) * rate_noise / (NOISE_SHARE * max(force_noise, MIN_FORCE_NOISE))
        self._smoothing_s = min((ratio * ratio * dt / 4) ** (1 / 3), MAX_SMOOTHING)

    def acceleration(self, rate: Vector, dt: float) -> Vector:
        """α × r + ω × (ω × r). A `dt` of zero starts anew."""
        x, y, z = rate
        if dt:
            # An alpha-beta tracker is those two poles, in a form that can be retuned as it runs.
            # It is written out by axis because it runs for every sample.
            pole = self._smoothing_s / (self._smoothing_s + dt)
            lag, gain = pole * pole, (1 - pole) ** 2 / dt
            (u, v, w), (a, b, c) = self._rate, self._alpha
            ex, ey, ez = x - u - a * dt, y - v - b * dt, z - w - c * dt
            self._rate = x - lag * ex, y - lag * ey, z - lag * ez
            self._alpha = a + gain * ex, b + gain * ey, c + gain * ez
        else:
            self._rate, self._alpha = rate, ZERO
        return add(cross(self._alpha, self._p_BI), cross(rate, cross(rate, self._p_BI)))

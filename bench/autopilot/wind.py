"""A west wind with gusts, in ENU."""

import math

from frames import add

# Standard deviations of a gust, as shares of the mean wind, and the time that one lasts.
GUSTINESS, GUST_S = (0.3, 0.3, 0.1), 2.0


class Wind:
    def __init__(self, speed, random):
        self._mean, self._random = (speed, 0.0, 0.0), random
        self._sigmas, self._gust = [speed * share for share in GUSTINESS], [0.0] * 3

    def step(self, dt):
        """Returns the velocity of the air."""
        kept = math.exp(-dt / GUST_S)
        self._gust = [
            self._random.gauss(kept * gust, sigma * math.sqrt(1 - kept**2))
            for gust, sigma in zip(self._gust, self._sigmas, strict=True)
        ]
        return add(self._mean, self._gust)

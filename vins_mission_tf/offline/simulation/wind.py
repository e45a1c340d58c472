"""The air's velocity in ENU, by the second of the flight."""

import math
import random
from collections.abc import Callable

from ...geometry import Vector
from ...geometry.vector import ZERO, add_scaled
from .manoeuvres import ease

Wind = Callable[[float], Vector]

# Near the ground, gusts are about a quarter of the mean wind, and last from 2 s to a minute.
TURBULENCE = 0.25
GUST_PERIODS = (2.0, 3.3, 5.3, 8.5, 14.0, 23.0, 37.0, 60.0)  # s


def calm(t: float) -> Vector:
    return ZERO


def gusty(speed: float, seed: int) -> Wind:
    """From a direction that the seed chooses. Longer gusts are stronger, as Kolmogorov has it."""
    uniform = random.Random(f"wind{seed}").uniform
    power = sum(period ** (2 / 3) for period in GUST_PERIODS) / 2
    size, direction = TURBULENCE * speed / math.sqrt(power), uniform(0, math.tau)
    waves = [
        (size * period ** (1 / 3), math.tau / period, uniform(0, math.tau), uniform(0, math.tau))
        for period in GUST_PERIODS
    ]

    def wind(t: float) -> Vector:
        x, y = speed * math.cos(direction), speed * math.sin(direction)
        for amplitude, rate, east, north in waves:
            x += amplitude * math.sin(rate * t + east)
            y += amplitude * math.sin(rate * t + north)
        return (x, y, 0.0)

    return wind


def rising(wind: Wind, start: float, seconds: float, lasts: float = math.inf) -> Wind:
    """Calm, and then that wind: a flight out of a door, or one gust."""

    def blend(t: float) -> Vector:
        share = ease((t - start) / seconds) - ease((t - start - seconds - lasts) / seconds)
        return add_scaled(ZERO, wind(t), share)

    return blend

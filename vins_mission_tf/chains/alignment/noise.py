"""How far an IMU may be off, which sets the guards' tolerances."""

import math
from itertools import pairwise
from operator import mul
from typing import NamedTuple

from ...samples import SECOND, nanoseconds
from ..inertial import MAX_GAP
from .imu_source import MIN_SAMPLES, ImuSource

WINDOW = SECOND // 2
ALIASING_PERIOD = SECOND // 150
# In m/s³. A whole touchdown can fall into a gap between two samples.
HIDDEN_JERK = 60.0


class Noise(NamedTuple):
    """How far vibration may have walked an IMU's velocity and angle after a second, per axis.

    `aliased` tells that it is sampled so slowly that the rotors' beat may read as steady thrust.
    """

    velocity: float = 0.0
    angle: float = 0.0
    aliased: bool = False


def measure_noise(source: ImuSource, end: int) -> Noise:
    # The sample after `end` closes a gap that `end` lies in.
    samples = source.samples.between(end - WINDOW, end + nanoseconds(MAX_GAP))
    if len(samples) < MIN_SAMPLES:
        return Noise()
    stamps, rates, forces = zip(*samples, strict=True)
    steps = [(b - a) / SECOND for a, b in pairwise(stamps)]
    velocity, angle = (
        math.hypot(*map(mul, steps, map(math.dist, s, s[1:]))) for s in (forces, rates)
    )
    velocity = math.hypot(velocity, HIDDEN_JERK * max(steps) ** 2)
    # Adjacent samples differ by √2 of white noise, shared between three axes.
    k = 1 / math.sqrt(6 * sum(steps))
    slow = source.input.period > ALIASING_PERIOD
    return Noise(k * velocity, k * angle, slow and source.shaken(end - WINDOW, end))

"""How far an IMU may be off, which sets the guards' tolerances."""

import math
from collections.abc import Sequence
from itertools import pairwise
from operator import mul
from typing import NamedTuple

from ...samples import SECOND, nanoseconds
from ..inertial import MAX_GAP
from .imu_source import MIN_SAMPLES, ImuSource

WINDOW = SECOND // 2
ALIASING_PERIOD = SECOND // 150
SAME_THRUST = 0.35
# In m/s³. A whole touchdown can fall into a gap between two samples.
HIDDEN_JERK = 60.0


class Noise(NamedTuple):
    """How far vibration may have walked an IMU's velocity and angle after a second, per axis.

    A `slow` one is sampled too seldom for the shaking, and can miss a jolt. It is `aliased`, so
    that the rotors' beat may read as steady thrust, unless a fast one feels the same thrust.
    """

    velocity: float = 0.0
    angle: float = 0.0
    slow: bool = False
    aliased: bool = False


def measure_noise(source: ImuSource, others: Sequence[ImuSource], end: int) -> Noise:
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
    slow = source.input.period > ALIASING_PERIOD and source.shaken(end - WINDOW, end)
    fast = (other for other in others if other.trusted and other.input.period <= ALIASING_PERIOD)
    aliased = slow and not any(_same_thrust(source, other, end) for other in fast)
    return Noise(k * velocity, k * angle, slow, aliased)


def _same_thrust(a: ImuSource, b: ImuSource, end: int) -> bool:
    force_a, force_b = a.force_B(end - SECOND, end), b.force_B(end - SECOND, end)
    if force_a is None or force_b is None:
        return False
    return abs(force_a[2] - a.force_bias_B[2] - force_b[2] + b.force_bias_B[2]) < SAME_THRUST

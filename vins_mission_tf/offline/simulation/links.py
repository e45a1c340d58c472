"""What real sensors and links do to a stream. Times are seconds from its first sample."""

import math
import random
from collections.abc import Callable
from itertools import islice
from typing import Any

from ...geometry.vector import add_scaled, vector
from ...samples import SECOND, Imu, nanoseconds
from .sensors import Stream

Rewrite = Callable[[Stream], Stream]


def _timed(stream: Stream) -> Any:
    start = None
    for receipt, sample in stream:
        start = start or sample.stamp
        yield (sample.stamp - start) / SECOND, receipt, sample


def each(change: Callable[[Any, float, int], Any]) -> Rewrite:
    """`change` takes a sample, its time and its index. Where it gives None, the sample is lost."""

    def rewrite(stream: Stream) -> Stream:
        for index, (t, receipt, sample) in enumerate(_timed(stream)):
            if (changed := change(sample, t, index)) is not None:
                yield receipt, changed

    return rewrite


def thinned(every: int) -> Rewrite:
    """As MAVLink streams an IMU: samples are picked, and not averaged."""
    return lambda stream: islice(stream, 0, None, every)


def holes(length: float, period: float = math.inf) -> Rewrite:
    return each(lambda sample, t, _: sample if t % period >= length - 1e-6 else None)


def delayed(delay: Callable[[float], float]) -> Rewrite:
    """Messages keep their order, so a late one holds back those behind it."""

    def rewrite(stream: Stream) -> Stream:
        last = 0
        for t, receipt, sample in _timed(stream):
            last = max(last, receipt + nanoseconds(delay(t)))
            yield last, sample

    return rewrite


def bursts(period: float) -> Rewrite:
    return delayed(lambda t: -t % period)


def clock_step(seconds: float) -> Rewrite:
    return each(lambda sample, t, _: sample._replace(stamp=sample.stamp + nanoseconds(seconds)))


def vibration(force: float, seed: int = 0) -> Rewrite:
    """White, with this standard deviation in m/s², and a share of it on the gyro."""
    gauss = random.Random(seed).gauss

    def shake(sample: Imu, t: float, _: int) -> Imu:
        rate = vector(gauss(w, 0.04 * force) for w in sample.rate)
        return Imu(sample.stamp, rate, vector(gauss(f, force) for f in sample.force))

    return each(shake)


def rotor_tone(force: float, hertz: float, wander: float) -> Rewrite:
    """A slow IMU hears it as a beat. The rotors' speed wanders by `wander` hertz."""

    def hum(sample: Imu, t: float, _: int) -> Imu:
        phase = math.tau * (hertz * t + wander * math.sin(0.7 * t) / 0.7)
        tone = (math.sin(phase), math.cos(phase), math.sin(phase + 1))
        return sample._replace(force=add_scaled(sample.force, tone, force))

    return each(hum)


def clipped(force_range: float, rate_range: float) -> Rewrite:
    def clip(sample: Imu, t: float, _: int) -> Imu:
        rate = vector(min(max(w, -rate_range), rate_range) for w in sample.rate)
        force = vector(min(max(f, -force_range), force_range) for f in sample.force)
        return Imu(sample.stamp, rate, force)

    return each(clip)

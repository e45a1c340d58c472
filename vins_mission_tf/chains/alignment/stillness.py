"""Witnesses that the aircraft has not moved while the odometry could not say."""

import math
from collections.abc import Callable, Sequence
from typing import Generic

from ...geometry import Vector
from ...geometry.vector import UP, mean, spread
from ...ports import T
from ...samples import SECOND, Attitude, Imu
from ..history import History

BLOCK = SECOND // 4
NOISE_SIGMAS = 6.0


class Witness(Generic[T]):
    """Compares the means of short blocks of a stream with those at its last movement."""

    def __init__(
        self,
        samples: History[T],
        signals: Sequence[tuple[Callable[[T], Vector], float]],
    ) -> None:
        """Each signal is how to read it, and how far its mean may move."""
        self._samples, self._signals = samples, signals
        self._reference: list[Vector] = []
        self._moved = self._watched = 0

    def watch(self) -> None:
        """Call at least once a `BLOCK`."""
        last = self._samples.last
        if last is None or last.stamp == self._watched:
            return
        block = self._samples.between(last.stamp - BLOCK, last.stamp)
        series = [list(map(read, block)) for read, _ in self._signals]
        means = list(map(mean, series))
        unbroken = 0 < last.stamp - self._watched <= 3 * BLOCK
        if not unbroken:
            self._moved, self._reference = block[0].stamp, means
        elif not all(map(_agrees, series, means, self._reference, self._signals)):
            self._moved, self._reference = last.stamp, means
        self._watched = last.stamp

    def still(self, since: int, until: int) -> bool:
        self.watch()
        return self._moved <= since and self._watched >= until - BLOCK


def _agrees(
    series: Sequence[Vector], centre: Vector, reference: Vector, signal: tuple[object, float]
) -> bool:
    excess = math.dist(centre, reference) - signal[1]
    return excess <= 0 or excess <= NOISE_SIGMAS * spread(series) / math.sqrt(len(series))


def imu_witness(samples: History[Imu]) -> Witness[Imu]:
    return Witness(samples, [(lambda imu: imu.rate, 0.015), (lambda imu: imu.force, 0.12)])


def attitude_witness(samples: History[Attitude]) -> Witness[Attitude]:
    nose: Vector = (1.0, 0.0, 0.0)
    return Witness(
        samples, [(lambda a: a.R_AB.apply(nose), 0.01), (lambda a: a.R_AB.apply(UP), 0.01)]
    )

"""The one shape of a witness: it learns how its readings go with the odometry's, and remembers.

Only changes count. So no offset is fitted, and a fault cannot be learnt away: the present is
compared with each coast's start, by the model and the limits as they were then.
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....geometry import Array
from ....samples import SECOND
from ...stored import packed, unpacked
from ..model import GATE, MAX_COAST_AGE
from .statement import STATEMENT_PERIOD, Leg, Quantity, Statement

# The model learns from the change over this many statements, which is about a gust's length.
LAG = 10
# The usual change is a mean over this many. Before any is known, it is taken to be this many
# times the least, and that guess counts as much as this many statements.
MEMORY, FIRST_SPREAD, FIRST_WEIGHT = 60, 3.0, 4
LEARNING = "it is still learning"


class Model(NamedTuple):
    """The first four have one entry for each regressor, and are about its coefficient."""

    prior: tuple[complex, ...]
    sigmas: tuple[float, ...]
    walks: tuple[float, ...]
    """For each √s."""
    margins: tuple[float, ...]
    """It is never trusted more closely than this."""
    least_change: float
    """Of the value: a healthy flight shows this much, however calm it has been."""
    window: int
    """The number of statements in a mean."""


class Testimony(NamedTuple):
    """For each coast: the odometry's error since then, and its two limits, in the quantity."""

    fault: Array
    usual: Array
    utmost: Array


class SavedWitness(NamedTuple):
    fit: str
    weight: int
    record: tuple[int, str] | None


class Witness(ABC):
    name: str
    quantity: Quantity
    model: Model
    utmost = math.inf
    """Beyond this it convicts alone."""
    sees_through_holes = False
    """Whether it convicts alone, too, of a change that began where no IMU measured."""

    def __init__(self) -> None:
        self.blind = LEARNING
        self._coefficients = np.array(self.model.prior, complex)
        self._P = np.diag(np.square(self.model.sigmas)).astype(complex)
        self._variance = (FIRST_SPREAD * self.model.least_change / GATE) ** 2
        self._count = FIRST_WEIGHT
        self._window: deque[Array] = deque(maxlen=self.model.window)
        self._latest = self._mean = np.zeros(0)
        self._noise = 0.0
        """Of the change between two means."""
        # A record has three rows: the mean statement; 1 and the negated coefficients, so that
        # the rows' product is a residual; and the usual change and the coefficients' margins.
        self._stamps: deque[int] = deque(maxlen=2 * MAX_COAST_AGE // STATEMENT_PERIOD)
        self._records: deque[Array] = deque(maxlen=self._stamps.maxlen)

    @abstractmethod
    def observe(self, leg: Leg, now: int) -> Statement | str:
        """A statement, or why it is blind."""

    @property
    def present(self) -> bool:
        """Whether the aircraft has this sensor, or is said to."""
        return True

    @property
    def lag(self) -> int:
        """By how much a mean trails the present."""
        return self.model.window * STATEMENT_PERIOD // 2

    def hear(self, leg: Leg, now: int) -> bool:
        """Whether it has a mean to testify with."""
        statement = self.observe(leg, now) if self.present else LEARNING
        if isinstance(statement, str):
            self.interrupt(statement)
            return False
        self._latest = np.array((statement.value, *statement.regressors), complex)
        self._window.append(self._latest)
        self._noise = statement.noise * math.sqrt(2 / self.model.window)
        if len(self._window) < self.model.window:
            self.blind = LEARNING
            return False
        self.blind, self._mean = "", np.add.reduce(self._window) / self.model.window
        return True

    def interrupt(self, reason: str) -> None:
        self.blind = reason
        self._window.clear()

    def forget(self) -> None:
        """What it has heard so far says nothing about what follows."""
        self._stamps.clear()
        self._records.clear()

    def learn(self, stamp: int) -> None:
        """From the newest mean, which it then puts on record."""
        if len(self._records) >= self.model.window:
            self._fit(self._mean - self._records[-min(LAG, len(self._records))][0])
        self._stamps.append(stamp - self.lag)
        residual = np.concatenate(((1.0,), -self._coefficients))
        self._records.append(np.array((self._mean, residual, self._limits())))

    def testify(self, starts: Sequence[int], of_latest: bool = False) -> Testimony | None:
        """The limits are infinite for a coast of whose start it has no record."""
        stamps = list(self._stamps)
        found = [bisect_right(stamps, start) - 1 for start in starts]
        known = [i >= 0 and s - stamps[i] < 2 * SECOND for i, s in zip(found, starts, strict=True)]
        if not any(known):
            return None
        then, residual, limits = np.array([self._records[i] for i in found]).swapaxes(0, 1)
        change, gain = (self._latest if of_latest else self._mean) - then, residual[:, 1]
        unsure = np.where(known, (abs(limits * change)[:, 1:] ** 2).sum(axis=1), np.inf)
        usual, size = np.maximum(limits[:, 0].real, GATE * self._noise), abs(gain)
        return Testimony(
            (change * residual).sum(axis=1) / gain,
            np.sqrt(usual**2 + unsure) / size,
            np.sqrt(np.maximum(usual, self.utmost * size) ** 2 + unsure) / size,
        )

    def save(self) -> SavedWitness:
        fit = np.concatenate((self._coefficients, self._P.ravel(), (self._variance,)))
        record = (self._stamps[-1], packed(self._records[-1])) if self._records else None
        return SavedWitness(packed(fit), self._count, record)

    def restore(self, saved: SavedWitness, stamp: int) -> None:
        """The last record serves for the coasts, which all start at `stamp`."""
        size, fit = len(self._coefficients), unpacked(saved.fit, complex)
        self._coefficients, self._P = fit[:size], fit[size:-1].reshape(size, size)
        self._variance, self._count = fit[-1].real, saved.weight
        if saved.record:
            self._stamps.append(stamp)
            self._records.append(unpacked(saved.record[1], complex).reshape(3, -1))

    def _limits(self) -> Array:
        usual = max(self.model.least_change, GATE * math.sqrt(self._variance), GATE * self._noise)
        margins = np.maximum(self.model.margins, GATE / 2 * np.sqrt(self._P.diagonal().real))
        return np.concatenate(((usual,), margins))

    def _fit(self, change: Array) -> None:
        """Recursive least squares. An outlier is clipped, since it may be a fault of either."""
        regressors, limits = change[1:], self._limits()
        residual = complex(change[0] - regressors @ self._coefficients)
        limit = math.hypot(limits[0], *abs(limits[1:] * regressors))
        residual *= limit / max(abs(residual), limit)
        self._P += np.diag(np.square(self.model.walks)) * (STATEMENT_PERIOD / SECOND)
        spread = self._P @ regressors.conj()
        unsure = float((regressors @ spread).real)
        # Changes overlap, so it takes `LAG` of them to make one independent measurement.
        gain = spread / (unsure + LAG * (limits[0] / GATE) ** 2)
        self._coefficients = self._coefficients + gain * residual
        self._P -= np.outer(gain, spread.conj())
        self._count = min(self._count + 1, MEMORY)
        unexplained = max(abs(residual) ** 2 / len(self.quantity.value) - unsure, 0.0)
        self._variance += (unexplained - self._variance) / self._count

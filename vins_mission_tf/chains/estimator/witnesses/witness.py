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
from ....samples import NEVER, SECOND
from ...stored import packed, unpacked
from ..model import GATE, MAX_COAST_AGE
from .statement import STATEMENT_PERIOD, Leg, Quantity, Statement

# The model learns from the change over this many statements, which is about a gust's length.
LAG = 10
# The usual change is a mean over this many. Before any is known, it is taken to be this many
# times the least, and that guess counts as much as this many statements.
MEMORY, FIRST_SPREAD, FIRST_WEIGHT = 60, 2.5, 3
# Wind and multipath go this much further than noise of the same spread would.
HEAVY_TAILS = 1.5
# A step that takes a second or two may be outvoted twice.
INSISTENCE = 3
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
    """For each coast: the odometry's error since then, and its limits, in the quantity.

    It accuses beyond the `usual` one, convicts with another voice about the `firm` one, and
    alone beyond the `utmost`; or beyond `in_a_hole`, where no IMU could have seen a fault begin.
    """

    fault: Array
    usual: Array
    firm: Array
    in_a_hole: Array
    utmost: Array


class Record(NamedTuple):
    """A mean statement, and the model then. `doubt` weighs a change of the regressors."""

    stamp: int
    mean: Array
    coefficients: Array
    usual: float
    doubt: Array


class SavedWitness(NamedTuple):
    fit: str
    variance: float
    weight: int
    mean: str | None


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
        self._margins = np.diag(np.square(self.model.margins))
        self._walks = np.diag(np.square(self.model.walks)) * (STATEMENT_PERIOD / SECOND)
        self._variance = (FIRST_SPREAD * self.model.least_change / GATE) ** 2
        self._count, self._overruled = FIRST_WEIGHT, (NEVER, 0, 0j)
        self._window: deque[Array] = deque(maxlen=self.model.window)
        self._latest = self._mean = np.zeros(0)
        self._noise = 0.0
        """Of a mean."""
        self._records: deque[Record] = deque(maxlen=2 * MAX_COAST_AGE // STATEMENT_PERIOD)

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
        self._noise = statement.noise / math.sqrt(self.model.window)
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
        self._records.clear()

    def insists(self, stamp: int, fault: complex) -> bool:
        """Call when it is outvoted. A step does not come again and again; a steady slide does."""
        then, count, total = self._overruled
        goes_on = stamp - then < 2 * LAG * STATEMENT_PERIOD and (fault * total.conjugate()).real > 0
        count, total = (count + 1, total + fault) if goes_on else (1, fault)
        self._overruled = stamp, count, total
        return count >= INSISTENCE and abs(total) > 2 * self.utmost

    def overrule(self) -> None:
        """Others have shown that the odometry is right. A step may still be inside the mean."""
        self.forget()
        self._window.clear()

    def learn(self, stamp: int) -> None:
        """From the newest mean, which it then puts on record."""
        if not self._window:
            # It has just been overruled.
            return
        records, mean, least = self._records, self._mean, self.model.least_change
        if len(records) >= self.model.window:
            self._fit(mean - records[-min(LAG, len(records))].mean)
        if records and GATE * self._noise > least:
            # Smoothed, so that a change has the noise of only one of its ends.
            mean = records[-1].mean + (mean - records[-1].mean) * least / (GATE * self._noise)
        records.append(self._record(stamp - self.lag, mean))

    def testify(self, starts: Sequence[int], of_latest: bool = False) -> Testimony | None:
        """The limits are infinite for a coast of whose start it has no record."""
        records, stamps = list(self._records), [record.stamp for record in self._records]
        found = [bisect_right(stamps, start) - 1 for start in starts]
        # The coasts just after a hole know most about it, and have only the record before it.
        reach = 2 * SECOND + 2 * self.lag
        known = [i >= 0 and s - stamps[i] < reach for i, s in zip(found, starts, strict=True)]
        if not any(known):
            return None
        _, means, fits, usuals, doubts = map(
            np.array, zip(*(records[i] for i in found), strict=True)
        )
        change = (self._latest if of_latest else self._mean) - means
        regressors, gain, noise = change[:, 1:], fits[:, 0], GATE * self._noise
        residual = change[:, 0] - (regressors * fits).sum(axis=1)
        unsure = np.einsum("ri,rij,rj->r", regressors, doubts, regressors.conj()).real
        unsure, usual = np.where(known, unsure, np.inf), np.maximum(usuals, noise)
        utmost = np.maximum(usual, np.hypot(self.utmost * abs(gain), noise))
        firm = np.sqrt(noise**2 + HEAVY_TAILS**2 * (usual**2 - noise**2))
        # In calm air a change is unlikely to be the wind's. Among gusts it must be firm.
        in_a_hole = np.where(usual > HEAVY_TAILS * self.model.least_change, firm, usual)
        limits = (
            np.sqrt(limit**2 + unsure) / abs(gain) for limit in (usual, firm, in_a_hole, utmost)
        )
        return Testimony(-residual / gain, *limits)

    def save(self) -> SavedWitness:
        fit = np.concatenate((self._coefficients, self._P.ravel()))
        mean = packed(self._records[-1].mean) if self._records else None
        return SavedWitness(packed(fit), self._variance, self._count, mean)

    def restore(self, saved: SavedWitness, stamp: int) -> None:
        """The last mean serves for the coasts, which all start at `stamp`."""
        size, fit = len(self._coefficients), unpacked(saved.fit, complex)
        self._coefficients, self._P = fit[:size], fit[size:].reshape(size, size)
        self._variance, self._count = saved.variance, saved.weight
        if saved.mean:
            self._records.append(self._record(stamp, unpacked(saved.mean, complex)))

    def _record(self, stamp: int, mean: Array) -> Record:
        usual = max(self.model.least_change, GATE * math.sqrt(self._variance), GATE * self._noise)
        return Record(
            stamp, mean, self._coefficients, usual, self._margins + (GATE / 2) ** 2 * self._P
        )

    def _fit(self, change: Array) -> None:
        """Recursive least squares. An outlier is clipped, since it may be a fault of either."""
        regressors, usual = change[1:], self._records[-1].usual
        self._P = self._P + self._walks
        spread = self._P @ regressors.conj()
        unsure = float((regressors @ spread).real)
        residual = complex(change[0] - regressors @ self._coefficients)
        limit = math.sqrt(usual**2 + (GATE / 2) ** 2 * unsure)
        residual *= limit / max(abs(residual), limit)
        # Changes overlap, so it takes `LAG` of them to make one independent measurement.
        gain = spread / (unsure + LAG * (usual / GATE) ** 2)
        self._coefficients = self._coefficients + gain * residual
        self._P -= np.outer(gain, spread.conj())
        self._count = min(self._count + 1, MEMORY)
        unexplained = max(abs(residual) ** 2 / len(self.quantity.value) - unsure, 0.0)
        self._variance += (unexplained - self._variance) / self._count

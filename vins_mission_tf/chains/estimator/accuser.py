"""A witness that has stopped the odometry guides the coast, until it withdraws."""

from collections import deque

from ...geometry.vector import sub
from ...samples import SECOND
from .bank import FilterBank
from .kalman import POSITION, VELOCITY
from .model import GATE
from .predictor import Motion
from .witnesses import Witness
from .witnesses.statement import Leg

# It withdraws when the fault, as a mean of this many statements, has shrunk to this share.
STATEMENTS, WITHDRAWN = 4, 1 / 3


class Accuser:
    def __init__(
        self, witness: Witness, start: int, bank: FilterBank, stamp: int, motion: Motion
    ) -> None:
        """`motion` is the odometry's at the alarm, and the fault began at `start`."""
        self._witness, self._start, self._bank = witness, start, bank
        self._faults: deque[complex] = deque(maxlen=STATEMENTS)
        self._size = abs(self._guide(stamp, motion, first=True) or 0.0)

    def withdraws(self, leg: Leg, coast: Motion, claimed: Motion, now: int) -> bool:
        """`claimed` is what the odometry says meanwhile."""
        witness, faults = self._witness, self._faults
        if not witness.hear(leg, now) or (fault := self._guide(leg.end, coast, False)) is None:
            return False
        faults.append(
            fault + witness.quantity.of(sub(claimed.X.p, coast.X.p), sub(claimed.v, leg.v))
        )
        if len(faults) < STATEMENTS or abs(sum(faults)) / STATEMENTS > WITHDRAWN * self._size:
            return False
        # Its guidance was as wrong as its accusation.
        for filter in self._bank.filters:
            filter.forget(POSITION, self._size * (leg.end - self._start) / SECOND, coasts_too=True)
            filter.forget(VELOCITY, self._size, coasts_too=True)
        witness.forget()
        return True

    def _guide(self, stamp: int, motion: Motion, first: bool) -> complex | None:
        """Corrects every filter and its coasts. Returns the fault of `motion`."""
        quantity = self._witness.quantity
        if (testimony := self._witness.testify([self._start], of_latest=not first)) is None:
            return None
        fault = complex(testimony.fault[0])
        truth = quantity.of(motion.X.p, motion.v) - fault
        # A gust lasts for many statements, so the later ones count for little.
        sigma = float(testimony.usual[0]) / (GATE if first else 1)
        for filter in self._bank.filters:
            (p, _), v, _ = filter.expect(stamp).motion
            filter.take(quantity.measurement(truth - quantity.of(p, v), sigma), coasts_too=True)
        return fault

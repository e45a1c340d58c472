"""Weighs the witnesses against each other and against the IMUs."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from ...geometry import Array, Vector
from ...geometry.rotation import slerp
from ...geometry.vector import lerp, scale
from ...samples import NEVER, SECOND, EventKind
from ..chain import QUIET_TIME
from ..sensing.activity import Activity
from .bank import Alarm, FilterBank
from .filter import Filter
from .kalman import POSITION, VELOCITY
from .model import GATE
from .predictor import Motion
from .witnesses import Witness
from .witnesses.statement import STATEMENT_PERIOD, Leg, Quantity
from .witnesses.witness import LEARNING, Testimony

# A runaway of 0.5 m/s² that begins in a hole of the IMUs shows in the drag within this long.
AFTER_A_HOLE = 8 * SECOND


class Jury:
    def __init__(self, witnesses: Sequence[Witness], activity: Activity) -> None:
        self.witnesses, self._activity = witnesses, activity
        self.testimonies: dict[Witness, Testimony] = {}
        """Those of the last review, for the coasts of `filter`."""
        self.filter: Filter | None = None
        self.warnings: dict[str, str] = {}
        self.outvoted: dict[Witness, int] = {}
        self.ground = 0.0
        """The height in O at which the aircraft last stood. Worlds begin on the ground."""
        self._last: tuple[int, Motion] | None = None
        self._accuser: tuple[Witness, int] | None = None
        """With the start of its accusation."""
        self._faults: deque[complex] = deque(maxlen=4)

    def due(self, stamp: int) -> bool:
        return not self._last or stamp - self._last[0] > 0.95 * STATEMENT_PERIOD

    def forget(self) -> None:
        for witness in self.witnesses:
            witness.forget()

    def review(self, bank: FilterBank, stamp: int, motion: Motion, now: int) -> Alarm | None:
        """While the odometry is followed."""
        if self._activity.on_ground(now):
            self.ground = motion.X.p[2]
        leg, self._accuser = self._leg(stamp, motion, now), None
        self.filter = filter = min(
            bank.filters, key=lambda f: f.kalman.variances[:, VELOCITY].sum()
        )
        heard = [witness for witness in self.witnesses if leg and witness.hear(leg, now)]
        testimonies = ((w, None if w.blind else w.testify(filter.kalman.starts)) for w in heard)
        self.testimonies = {witness: testimony for witness, testimony in testimonies if testimony}
        self.warnings = {}
        for witness in self.testimonies:
            if alarm := self._weigh(witness, filter, stamp):
                return alarm
        for witness in heard:
            witness.learn(stamp)
        return None

    def mend(self, bank: FilterBank, stamp: int, motion: Motion, alarm: Alarm) -> None:
        """After a witness's alarm: its word corrects the coast that the filters fell back to."""
        witness = next(witness for witness in self.witnesses if witness.name == alarm.witness)
        self._accuser, self._last = (witness, alarm.start), None
        self._faults.clear()
        self._correct(bank, stamp, motion, 1 / GATE, of_latest=False)

    def guide(self, bank: FilterBank, stamp: int, ahead: tuple[Vector, Vector], now: int) -> bool:
        """While it is held: the accuser guides the coast. Returns whether it withdraws.

        `ahead` is the odometry's position and velocity less the coast's.
        """
        if not (self._accuser and self.due(stamp)):
            return False
        witness, motion = self._accuser[0], bank.most_certain().expect(stamp).motion
        if not ((leg := self._leg(stamp, motion, now)) and witness.hear(leg, now)):
            return False
        # Gusts last for many statements, so each one counts for little.
        fault, usual = self._correct(bank, stamp, motion, 1.0, of_latest=True)
        position, velocity = ahead
        self._faults.append(
            fault + witness.quantity.of(Motion(motion.X._replace(p=position), velocity, velocity))
        )
        if len(self._faults) < (self._faults.maxlen or 0) or abs(np.mean(self._faults)) > usual / 2:
            return False
        seconds, self._accuser = (stamp - self._accuser[1]) / SECOND, None
        for filter in bank.filters:
            filter.forget(POSITION, usual * seconds, coasts_too=True)
            filter.forget(VELOCITY, usual, coasts_too=True)
        witness.forget()
        return True

    def ratios(self) -> dict[str, float]:
        """Above 1, that witness accuses."""
        return {w.name: float((abs(t.fault) / t.usual).max()) for w, t in self.testimonies.items()}

    def standing(self) -> dict[str, str]:
        """Of each witness, in words; "" for one that the aircraft does not have."""
        words = {}
        for witness in self.witnesses:
            word = "accuses" if witness.name in self.warnings else "agrees"
            if witness not in self.testimonies:
                word = f"blind: {witness.blind or LEARNING}" if witness.present else ""
            outvoted = self._last and self._last[0] - self.outvoted.get(witness, NEVER) < QUIET_TIME
            words[witness.name] = "outvoted" if outvoted else word
        return words

    def _leg(self, stamp: int, motion: Motion, now: int) -> Leg | None:
        last, self._last = self._last, (stamp, motion)
        if last is None or stamp - last[0] > 2 * STATEMENT_PERIOD:
            for witness in self.witnesses:
                witness.interrupt(witness.blind)
            return None
        start, ((p, R), v, _) = last
        z = (p[2] + motion.X.p[2]) / 2
        clearance = abs(z - self.ground) * self._activity.flying(now)
        return Leg(start, stamp, lerp(v, motion.v, 0.5), z, slerp(R, motion.X.R, 0.5), clearance)

    def _weigh(self, witness: Witness, filter: Filter, stamp: int) -> Alarm | None:
        """Two voices convict if each is beyond half of its limit, and one and a half together.

        A voice that falls short of the witness by its whole limit outvotes it.
        """
        fault, usual, utmost = self.testimonies[witness]
        size, starts = abs(fault), np.array(filter.kalman.starts)
        ratio = size / usual
        if ratio.max() < 1 / 2:
            return None
        seen, sigma = witness.quantity.against_coasts(filter.kalman)
        voices: list[tuple[Array, Array]] = [(seen, GATE * sigma)]
        voices += [
            (testimony.fault, testimony.usual)
            for other, testimony in self.testimonies.items()
            if other is not witness and other.quantity is witness.quantity
        ]
        accuses, guilty, denied = ratio > 1, size > utmost, np.zeros(len(size), bool)
        for seen, limit in voices:
            along = (seen * fault.conj()).real / np.maximum(size, usual / GATE)
            sides = (along > np.maximum(size, limit) / 2) & (ratio > 1 / 2)
            guilty |= sides & (ratio + along / limit > 3 / 2)
            denied |= along < np.minimum(size / 2, size - limit)
        if witness.sees_through_holes and stamp - filter.last_hole < AFTER_A_HOLE:
            guilty |= accuses & (starts < filter.last_hole)
        guilty &= ~denied
        if not (guilty.any() or accuses.any()):
            return None
        row = int((size * (guilty if guilty.any() else accuses)).argmax())
        seconds, height = (stamp - starts[row]) / SECOND, witness.quantity is Quantity.HEIGHT
        by = f"{size[row]:.1f} m in height" if height else f"{size[row]:.1f} m/s"
        detail = f"the odometry has strayed by {by} in {seconds:.0f} s, going by {witness.name}"
        if guilty.any():
            miss = scale(witness.quantity.as_vector(fault[row]), 1.0 if height else seconds)
            return Alarm(EventKind.RUNAWAY, detail, int(starts[row]), miss, witness.name)
        if (accuses & denied).any():
            self.outvoted[witness] = stamp
            witness.forget()
        else:
            self.warnings[witness.name] = f"{detail}; nothing confirms it yet"
        return None

    def _correct(
        self, bank: FilterBank, stamp: int, motion: Motion, share: float, of_latest: bool
    ) -> tuple[complex, float]:
        """Returns the fault of `motion`, and the usual limit, of which the sigma is a share."""
        assert self._accuser
        witness, start = self._accuser
        if (testimony := witness.testify([start], of_latest)) is None:
            return math.inf, 0.0
        fault, usual = complex(testimony.fault[0]), float(testimony.usual[0])
        truth = witness.quantity.of(motion) - fault
        for filter in bank.filters:
            residual = truth - witness.quantity.of(filter.expect(stamp).motion)
            filter.take(witness.quantity.measurement(residual, share * usual), coasts_too=True)
        return fault, usual

"""Weighs the witnesses against each other and against the IMUs."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...events import EventKind
from ...geometry.rotation import slerp
from ...geometry.vector import lerp, scale, sub
from ...samples import NEVER, SECOND
from ..chain import QUIET_TIME
from ..sensing.activity import Activity
from .accuser import Accuser
from .bank import Alarm, FilterBank
from .filter import Filter
from .kalman import VELOCITY
from .leaning import Leaning, Voice
from .model import GATE, MAX_COAST_AGE, MAX_TESTED_AGE
from .predictor import Motion
from .ruling import Ruling, convinces, rule
from .witnesses import Witness
from .witnesses.statement import STATEMENT_PERIOD, Leg, Quantity
from .witnesses.witness import LAG, LEARNING, Testimony

# A runaway of 0.5 m/s² that begins in a hole of the IMUs shows in the drag within this long.
AFTER_A_HOLE = 10 * SECOND
GUST = LAG * STATEMENT_PERIOD
# In less time than this, an estimator's small corrections look like a runaway.
LEAST_AGE = 2 * SECOND


class Jury:
    def __init__(self, witnesses: Sequence[Witness], activity: Activity) -> None:
        self.witnesses, self._activity = witnesses, activity
        self.testimonies: dict[Witness, Testimony] = {}
        """Those of the last review, for the coasts of `filter`."""
        self.filter: Filter | None = None
        self.leanings = {quantity: Leaning(quantity) for quantity in Quantity}
        self.warnings: dict[str, str] = {}
        self.outvoted: dict[Witness, int] = {}
        self.ground: float | None = None
        """The height in O at which the aircraft last stood."""
        self._last: tuple[int, Motion] | None = None
        self._accuser: Accuser | None = None
        self._resumed = NEVER

    def due(self, stamp: int) -> bool:
        return not self._last or stamp - self._last[0] > 0.95 * STATEMENT_PERIOD

    def forget(self) -> None:
        for witness in self.witnesses:
            witness.forget()

    def review(self, bank: FilterBank, stamp: int, motion: Motion, now: int) -> Alarm | None:
        """While the odometry is followed."""
        if self._activity.on_ground(now):
            self.ground = motion.X.p[2]
            self.forget()
        leg, self._accuser = self._leg(stamp, motion, now), None
        self.filter = filter = min(
            bank.filters,
            key=lambda f: (not f.predictor, np.median(f.kalman.variances[:, VELOCITY])),
        )
        if leg is None or (filter.last_hole > leg.start and self._activity.has_imu(now)):
            # Nobody could deny a step of pressure now. A wrong climb goes on, and shows later.
            for witness in self.witnesses:
                if witness.quantity is Quantity.HEIGHT:
                    witness.forget()
        heard = [witness for witness in self.witnesses if leg and witness.hear(leg, now)]
        testimonies = ((w, None if w.blind else w.testify(filter.kalman.starts)) for w in heard)
        self.testimonies = {witness: testimony for witness, testimony in testimonies if testimony}
        self.warnings = {}
        for witness in self.testimonies:
            if alarm := self._weigh(witness, filter, stamp):
                return alarm
        for quantity in Quantity:
            if alarm := self._weigh_imus(quantity, bank, filter, stamp):
                return alarm
        for witness in heard:
            witness.learn(stamp)
        for quantity in {witness.quantity for witness in heard} if leg and leg.flying else ():
            self.leanings[quantity].learn(filter)
        return None

    def mend(self, bank: FilterBank, stamp: int, motion: Motion, alarm: Alarm) -> None:
        """After a witness's alarm: its word corrects the coast that the filters fell back to."""
        witness = next(witness for witness in self.witnesses if witness.name == alarm.witness)
        self._accuser, self._last = Accuser(witness, alarm.start, bank, stamp, motion), None

    def withdraws(self, bank: FilterBank, stamp: int, claimed: Motion, now: int) -> bool:
        """While the odometry is held. `claimed` is what it says."""
        if not (self._accuser and self.due(stamp)):
            return False
        motion = bank.most_certain().expect(stamp).motion
        leg = self._leg(stamp, motion, now)
        if leg and self._accuser.withdraws(leg, motion, claimed, now):
            self._accuser = None
        return self._accuser is None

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
            self._resumed = stamp
            for witness in self.witnesses:
                witness.interrupt(witness.blind)
            return None
        start, ((p, R), v, _) = last
        z = (p[2] + motion.X.p[2]) / 2
        flight = self._activity.flying(now), self.ground is not None, abs(z - (self.ground or 0.0))
        a = scale(sub(motion.v, v), SECOND / (stamp - start))
        return Leg(start, stamp, lerp(v, motion.v, 0.5), a, z, slerp(R, motion.X.R, 0.5), *flight)

    def _weigh_imus(
        self, quantity: Quantity, bank: FilterBank, filter: Filter, stamp: int
    ) -> Alarm | None:
        """Among gusts, or just after a hole, no witness is as sharp as the IMU's own leaning."""
        if filter.imu is None:
            return None
        leaning, starts = self.leanings[quantity], filter.kalman.starts

        def others() -> Iterator[Voice]:
            for witness, testimony in self.testimonies.items():
                if witness.quantity is quantity:
                    yield Voice(testimony.fault, testimony.usual)
            for other in bank.filters:
                rows = [other.kalman.coast_from(start) for start in starts]
                yield Voice(*(values[rows] for values in leaning.voices(other)[1]))

        ages, imu = np.maximum(stamp - np.array(starts), 1), leaning.voices(filter)[1]
        seconds = ages / SECOND
        added = quantity.added_by_runaway(seconds)
        metres = imu.fault / added * seconds**2 / 2
        # Its good record says nothing about vibration that has only just begun.
        shaken = GATE * added * filter.imu.vibration / np.sqrt(seconds)
        imu = imu._replace(limit=np.maximum(imu.limit, shaken))
        # An older coast would count the miss with which the odometry was taken back.
        tested = (ages > LEAST_AGE) & (ages < min(MAX_TESTED_AGE, stamp - self._resumed))
        sure = (tested & (abs(metres) ** 2 > bank.floors[0]) & convinces(imu, others()))[1:]
        if not sure.any():
            return None
        row = 1 + int(((abs(imu.fault) / imu.limit)[1:] * sure).argmax())
        detail = f"the odometry has strayed {abs(metres[row]):.2f} m in {seconds[row]:.1f} s"
        detail += f" from the path that {filter.imu.spec.topic} measured"
        return Alarm(
            EventKind.RUNAWAY, detail, starts[row], quantity.as_vector(complex(metres[row]))
        )

    def _weigh(self, witness: Witness, filter: Filter, stamp: int) -> Alarm | None:
        testimony, starts = self.testimonies[witness], np.array(filter.kalman.starts)
        size = abs(testimony.fault)
        if (size < testimony.usual / 2).all():
            return None
        quantity, ages_s = witness.quantity, np.maximum(stamp - starts, 1) / SECOND
        others = [
            Voice(other.fault, other.usual)
            for name, other in self.testimonies.items()
            if name is not witness and name.quantity is quantity
        ]
        after_hole = witness.sees_through_holes and stamp - filter.last_hole < AFTER_A_HOLE
        # An older coast would add the gusts from before the hole.
        unseen = (starts < filter.last_hole) & (starts > filter.last_hole - GUST) & after_hole
        plain, on_runaway = self.leanings[quantity].voices(filter)
        # A slide that began unseen just before a coast is new to a mean velocity, and old to that
        # coast. In height it goes on growing, so the witness will insist.
        since_unseen = starts - max(filter.last_hole, self._resumed)
        too_late = (since_unseen > -STATEMENT_PERIOD) & (since_unseen < 3 * witness.lag)
        too_late &= quantity is Quantity.SIDEWAYS_VELOCITY
        imu = plain._replace(limit=np.where(too_late, np.inf, plain.limit)), on_runaway
        if stamp - self.outvoted.get(witness, NEVER) < MAX_COAST_AGE:
            # One that has just been wrong does not convict alone.
            testimony, unseen = (
                testimony._replace(utmost=np.full(len(size), np.inf)),
                unseen & False,
            )
        ruling, row = rule(quantity, testimony, imu, others, unseen)
        seconds, height = float(ages_s[row]), quantity is Quantity.HEIGHT
        by = f"{size[row]:.1f} m in height" if height else f"{size[row]:.1f} m/s"
        detail = f"{witness.name} says that the odometry has strayed by {by} in {seconds:.0f} s"
        if ruling is Ruling.OUTVOTED and witness.insists(stamp, testimony.fault[row]):
            ruling = Ruling.CONVICTS
        if ruling is Ruling.CONVICTS:
            miss = scale(quantity.as_vector(testimony.fault[row]), 1 if height else seconds)
            return Alarm(EventKind.RUNAWAY, detail, int(starts[row]), miss, witness.name)
        if ruling is Ruling.OUTVOTED:
            self.outvoted[witness] = stamp
            witness.overrule()
        elif ruling is Ruling.WARNS:
            self.warnings[witness.name] = (
                f"{witness.name} doubts the odometry; by {by} in {seconds:.0f} s"
            )
        return None

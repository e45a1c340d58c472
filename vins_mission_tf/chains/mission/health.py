"""Puts the position chain's state, and the reason for it, into words."""

from ...events import EventKind, Level, Status
from ...ports import StampedInput
from ...samples import SECOND, Odometry
from ..chain import Chain
from ..sensing.activity import Activity
from ..sensing.lateness import Lateness
from .keeper import Keeper
from .latch import Latcher
from .obstacles import COLLECTING, Cause, Obstacle
from .state import LONG_OUTAGE, Machine, State

# Topics take a moment to be discovered.
DISCOVERY_TIME = 2 * SECOND

# The obstacles that will not mend by waiting.
FAULTS = {
    Cause.MOUNT: EventKind.MOUNT,
    Cause.CLOCKS: EventKind.CLOCKS,
    Cause.LATE: EventKind.LATE,
    Cause.FROZEN: EventKind.FROZEN,
    Cause.RUNAWAY: EventKind.RUNAWAY,
    Cause.UNSURE: EventKind.UNSURE,
}


class Health:
    """Reads the chain's parts, and changes none."""

    def __init__(
        self,
        chain: Chain,
        machine: Machine,
        odometry: StampedInput[Odometry],
        latcher: Latcher,
        keeper: Keeper,
        activity: Activity,
        lateness: Lateness,
    ) -> None:
        self._chain, self._machine, self._odometry = chain, machine, odometry
        self._latcher, self._lateness = latcher, lateness
        self._keeper, self._activity = keeper, activity
        self._worst_obstacle: Obstacle | None = None
        self._started = 0

    def waiting_for(self, now: int) -> Obstacle:
        if self._odometry.heard_within(SECOND + int(self._odometry.period), now):
            return self._keeper.obstacle or COLLECTING
        detail = self._odometry.silence(now)
        if not (self._odometry.accepted or self._odometry.trouble):
            detail += ". Monocular VINS and OpenVINS send nothing until the aircraft has been moved"
        return Obstacle(Cause.NO_ODOMETRY, detail)

    def tick(self, now: int) -> None:
        """Logs each new reason for having no frame."""
        machine, self._started = self._machine, self._started or now
        if machine.has_frame:
            return
        cause, detail = obstacle = self.waiting_for(now)
        if cause in FAULTS:
            self._worst_obstacle = obstacle
        discovering = cause is Cause.NO_ODOMETRY and abs(now - self._started) < DISCOVERY_TIME
        if not discovering and self._chain.is_news(cause, now):
            level = Level.ERROR if cause in FAULTS else Level.WARN
            self._chain.report(now, level, FAULTS.get(cause, EventKind.WAITING), detail)

    def status(self, warnings: list[str], values: dict[str, object], now: int) -> Status:
        state, reason, level = self._machine.state, self._machine.reason, Level.ERROR
        cause, waiting_for = self.waiting_for(now)
        if state is State.READY:
            if self._latcher.requested:
                warnings = [*warnings, "will latch anew at the next rest"]
            level = Level.WARN if warnings else Level.OK
            reason = "; ".join(warnings) or "latched, and no fault seen"
        elif state is State.WAITING:
            reason, level = waiting_for, Level.ERROR if cause in FAULTS else Level.WARN
        elif state is State.LOST and self._latcher.requested:
            reason += f". A new frame is asked for ({waiting_for})"
        elif state is State.LOST:
            reason += f". To go on in a new frame, call mission/relatch ({waiting_for})"
        elif state is State.DOUBTED:
            reason = f"{self._machine.kind}: {reason}"
        elif state is State.LATE:
            reason = self._lateness.problem() or reason
        return Status(level, f"{state.value}: {reason}", {"state": state.value, **values})

    def shortfall(self, latched: bool, now: int) -> str:
        if not latched:
            return f"no latch: {(self._worst_obstacle or self.waiting_for(now)).detail}"
        machine = self._machine
        silent = machine.state is State.STALE and now - machine.since > LONG_OUTAGE
        if silent and not self._activity.resting:
            return machine.first_failure or machine.staleness(now)
        if machine.state is State.DOUBTED:
            return machine.first_failure or f"{machine.kind}: {machine.reason}"
        return machine.first_failure

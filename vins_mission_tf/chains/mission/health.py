"""Puts the position chain's state, and the reason for it, into words."""

from ...ports import StampedInput
from ...samples import SECOND, EventKind, Level, Odometry, Status
from ..chain import Chain
from ..sensing.lateness import Lateness
from .latch import Latcher
from .obstacles import COLLECTING, Cause, Obstacle
from .state import Machine, State

# Topics take a moment to be discovered.
DISCOVERY_TIME = 2 * SECOND
# An outage in a recording is a failure once it has lasted this long.
LONG_OUTAGE = 2 * SECOND

# The obstacles that will not mend by waiting.
FAULTS = {
    Cause.MOUNT: EventKind.MOUNT,
    Cause.CLOCKS: EventKind.CLOCKS,
    Cause.LATE: EventKind.LATE,
    Cause.FROZEN: EventKind.FROZEN,
    Cause.RUNAWAY: EventKind.RUNAWAY,
}


class Health:
    """Reads the chain's parts, and changes none."""

    def __init__(
        self,
        chain: Chain,
        machine: Machine,
        odometry: StampedInput[Odometry],
        latcher: Latcher,
        lateness: Lateness,
    ) -> None:
        self._chain, self._machine, self._odometry = chain, machine, odometry
        self._latcher, self._lateness = latcher, lateness
        self._obstacle: Obstacle | None = None
        self._worst_obstacle: Obstacle | None = None
        self._first_failure = ""

    def blocked_by(self, obstacle: Obstacle | None) -> None:
        self._obstacle = obstacle
        if obstacle and obstacle.cause in FAULTS:
            self._worst_obstacle = obstacle

    def waiting_for(self, now: int) -> Obstacle:
        if self._odometry.heard_within(SECOND + int(self._odometry.period), now):
            return self._obstacle or COLLECTING
        detail = self._odometry.silence(now)
        if not (self._odometry.accepted or self._odometry.trouble):
            detail += ". Monocular VINS and OpenVINS send nothing until the aircraft has been moved"
        return Obstacle(Cause.NO_ODOMETRY, detail)

    def staleness(self, now: int) -> str:
        if self._odometry.heard_within(SECOND // 5, now):
            return "the odometry does not fit the aircraft's motion"
        return self._odometry.silence(now)

    def note_failure(self, now: int) -> None:
        machine = self._machine
        lasting = machine.state is State.DOUBTED and now - machine.since > LONG_OUTAGE
        if not self._first_failure and (lasting or machine.state in (State.LOST, State.LATE)):
            self._first_failure = f"{machine.kind}: {machine.reason}"

    def log_obstacle(self, started: int, now: int) -> None:
        """Call on each tick. It logs each new reason for having no frame."""
        if self._machine.has_frame:
            return
        cause, detail = self.waiting_for(now)
        discovering = cause is Cause.NO_ODOMETRY and abs(now - started) < DISCOVERY_TIME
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
        if silent and not self._latcher.resting:
            return self._first_failure or self.staleness(now)
        if machine.state is State.DOUBTED:
            return self._first_failure or f"{machine.kind}: {machine.reason}"
        return self._first_failure

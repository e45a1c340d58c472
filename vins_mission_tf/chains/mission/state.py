"""The states of the position chain, and `mission/ready`. docs/guards.md draws the machine."""

from collections import Counter
from enum import Enum

from ...ports import Output
from ...samples import SECOND, EventKind, Level
from ..chain import Chain, Every

# An outage that keeps coming back is logged this many times. After that, a state is logged only
# once it has lasted for SETTLED.
MAX_REPEATS = 3
SETTLED = 2 * SECOND


class State(Enum):
    WAITING = "waiting"
    READY = "ready"
    STALE = "stale"
    LATE = "late"
    DOUBTED = "doubted"
    LOST = "lost"


class Machine:
    """Each change of state shows on `mission/ready` at once, and is an event."""

    def __init__(self, chain: Chain) -> None:
        self.state, self.kind, self.reason, self.since = State.WAITING, EventKind.WAITING, "", 0
        self._chain = chain
        self._ready: Output[bool] = chain.add_output(Output("mission/ready", "std_msgs/msg/Bool"))
        self._timer = Every(SECOND // 10)
        self._repeats: Counter[EventKind] = Counter()
        self._muted = False
        self._logged = self.state

    @property
    def has_frame(self) -> bool:
        return self.state not in (State.WAITING, State.LOST)

    def go(self, state: State, now: int, kind: EventKind, reason: str) -> None:
        if state is self.state:
            return
        self.state, self.kind, self.reason, self.since = state, kind, reason, now
        self._ready.send(state is State.READY)
        if state is not State.READY:
            self._repeats[kind] = 1 if self._chain.is_news(kind, now) else self._repeats[kind] + 1
            self._muted = self._repeats[kind] > MAX_REPEATS
            if self._repeats[kind] == MAX_REPEATS:
                reason += " (this keeps happening, so the log leaves out the next times)"
        if not self._muted:
            self._log(reason)

    def latched(self, now: int) -> None:
        """The latch has an event of its own."""
        self.state = self._logged = State.READY
        self.since, self._muted = now, False
        self._ready.send(True)

    def tick(self, now: int) -> None:
        if self._timer.due(now):
            self._ready.send(self.state is State.READY)
        if self.state is not self._logged and abs(now - self.since) > SETTLED:
            self._log(self.reason)

    def _log(self, reason: str) -> None:
        self._logged = self.state
        level = {State.READY: Level.OK, State.WAITING: Level.WARN}.get(self.state, Level.ERROR)
        self._chain.report(self.since, level, self.kind, reason)

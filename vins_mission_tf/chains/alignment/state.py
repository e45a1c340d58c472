"""The states of the position chain, and `mission/ready`. docs/guards.md draws the machine."""

from enum import Enum

from ...ports import Output
from ...samples import SECOND, Level
from ..chain import Chain, Every


class State(Enum):
    WAITING = "waiting"
    READY = "ready"
    STALE = "stale"
    LATE = "late"
    LOST = "lost"


_ANY = set(State)
TRANSITIONS = {
    State.WAITING: {State.READY},
    State.READY: _ANY,
    State.STALE: _ANY - {State.STALE},
    State.LATE: _ANY - {State.LATE},
    State.LOST: {State.READY, State.WAITING},
}


class Machine:
    """Each change of state is an event, and shows on `mission/ready` at once."""

    def __init__(self, chain: Chain) -> None:
        self.state, self.reason, self.since = State.WAITING, "", 0
        self._chain = chain
        self._ready: Output[bool] = chain.add_output(Output("mission/ready", "std_msgs/msg/Bool"))
        self._timer = Every(SECOND // 10)

    def go(self, state: State, stamp: int, kind: str, reason: str, **values: object) -> None:
        """Does nothing where the present state has no such transition."""
        if state in TRANSITIONS[self.state]:
            self.state, self.reason, self.since = state, reason, stamp
            self._ready.send(state is State.READY)
            level = {State.READY: Level.OK, State.WAITING: Level.WARN}.get(state, Level.ERROR)
            self._chain.report(stamp, level, kind, reason, **values)

    def tick(self, now: int) -> None:
        if self._timer.due(now):
            self._ready.send(self.state is State.READY)

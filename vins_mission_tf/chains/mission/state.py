"""The states of the position chain, and `mission/ready`. docs/guards.md draws the machine."""

from collections import Counter
from enum import Enum

from ...events import EventKind, Level
from ...ports import Output, StampedInput
from ...samples import SECOND, Odometry, nanoseconds
from ..chain import Chain, Every
from ..estimator import GAP, Estimator
from .frames import Frames
from .keeper import Keeper

# An outage that keeps coming back is logged this many times. After that, a state is logged only
# once it has lasted for SETTLED.
MAX_REPEATS = 3
SETTLED = 2 * SECOND
# An outage in a recording is a failure once it has lasted this long.
LONG_OUTAGE = 2 * SECOND


class State(Enum):
    WAITING = "waiting"
    READY = "ready"
    STALE = "stale"
    LATE = "late"
    DOUBTED = "doubted"
    LOST = "lost"


class Machine:
    """Each change of state shows on `mission/ready` at once, and is an event."""

    def __init__(
        self,
        chain: Chain,
        odometry: StampedInput[Odometry],
        estimator: Estimator,
        frames: Frames,
        keeper: Keeper,
    ) -> None:
        self.state, self.kind, self.reason, self.since = State.WAITING, EventKind.WAITING, "", 0
        self._chain, self._odometry, self._clock = chain, odometry, odometry.clock.computer
        self._estimator, self._frames, self._keeper = estimator, frames, keeper
        self._timeout = nanoseconds(chain.settings.guard.timeout)
        self._ready: Output[bool] = chain.add_output(Output("mission/ready", "std_msgs/msg/Bool"))
        self._timer = Every(SECOND // 10)
        self._repeats: Counter[EventKind] = Counter()
        self._muted, self._logged, self.first_failure = False, self.state, ""

    @property
    def has_frame(self) -> bool:
        return self.state not in (State.WAITING, State.LOST)

    def judge(self, fresh: bool, now: int) -> None:
        """The one place that sets the state. A `fresh` pose is about to be published."""
        keeper, estimator = self._keeper, self._estimator
        silence = now + self._clock.offset - estimator.followed_at
        if self._frames.X_MO is None:
            if keeper.lost:
                self._go(State.LOST, now, EventKind.LOST, keeper.lost)
            else:
                self._go(State.WAITING, now, EventKind.CLOCK, keeper.rewound)
        elif fresh:
            self._go(State.READY, now, EventKind.RESUMED, "the pose is back, in its frame")
        elif (doubt := estimator.doubt(now)) and doubt != GAP:
            self._go(State.DOUBTED, now, *doubt)
        elif silence > self._timeout:
            self._go(State.STALE, now, EventKind.STALE, self.staleness(now))
        elif estimator.late:
            self._go(State.LATE, now, EventKind.LATE, estimator.late)
        lasting = self.state is State.DOUBTED and now - self.since > LONG_OUTAGE
        if not self.first_failure and (lasting or self.state in (State.LOST, State.LATE)):
            self.first_failure = f"{self.kind}: {self.reason}"

    def staleness(self, now: int) -> str:
        if self._odometry.heard_within(SECOND // 5, now):
            return "the odometry does not fit the aircraft's motion"
        return self._odometry.silence(now)

    def _go(self, state: State, now: int, kind: EventKind, reason: str) -> None:
        if state is self.state and (kind is self.kind or state is not State.DOUBTED):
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

"""What a chain declares, and a host connects: its inputs, outputs and clients."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any, Generic, Protocol, TypeVar

from .clocks import ComputerClock, TopicClock
from .errors import MessageError
from .samples import SECOND

# When a reader falls behind, DDS drops the oldest beyond this many messages.
INPUT_DEPTH, OUTPUT_DEPTH = 100, 20

S = TypeVar("S")


class Stamped(Protocol):
    @property
    def stamp(self) -> int: ...

    def _replace(self, *, stamp: int) -> Any: ...


T = TypeVar("T", bound=Stamped)


class Delivery(IntEnum):
    """Each promises more than the one before. An input gets what all of its publishers offer."""

    BEST_EFFORT = auto()
    RELIABLE = auto()
    LATCHED = auto()


def _discard(_: object) -> None:
    """Where samples go until a host connects the output."""


@dataclass(eq=False)
class Output(Generic[S]):
    """A topic to publish. `frames` are the names that its encoder puts in every message.

    The host sets `send`, and `wanted`, which is false while nobody listens. An `optional` topic is
    left out where its message package is not installed, and `trouble` then says so.
    """

    topic: str
    msgtype: str
    frames: tuple[str, ...] = ()
    delivery: Delivery = Delivery.RELIABLE
    optional: bool = False
    trouble: str = ""
    send: Callable[[S], None] = _discard
    wanted: Callable[[], bool] = lambda: True
    depth: int = OUTPUT_DEPTH


OnReply = Callable[[Any, int], None]
"""Takes a service's response, or None if none came in time, and the time."""


@dataclass(eq=False)
class Client:
    """Another node's service. A live host sets `ready` and `call`; in a replay it is never ready.

    `call` takes the request's fields and returns at once. `trouble` names a missing package.
    """

    service: str
    srvtype: str
    timeout: int = 3 * SECOND
    trouble: str = ""
    ready: Callable[[], bool] = lambda: False
    call: Callable[[Mapping[str, object], OnReply], None] = lambda fields, on_reply: None


@dataclass(eq=False)
class Input(Generic[S]):
    """A topic to read as samples of `kind`, with its counts.

    `name` is the parameter that holds the topic, and `options` go to the decoder. A replay
    refuses a bag without a `required` topic. An `optional` one is a guess of ours: nothing is said
    of it unless it is heard. An input that is not `urgent` causes no output by itself, so a host
    may leave it waiting until something else arrives.
    """

    name: str
    topic: str
    kind: type[S]
    handle: Callable[[S, int], None]
    options: Mapping[str, object] = field(default_factory=dict)
    required: bool = False
    urgent: bool = True
    delivery: Delivery = Delivery.BEST_EFFORT
    optional: bool = False
    depth: int = INPUT_DEPTH

    accepted: int = 0
    drops: Counter[str] = field(default_factory=Counter)
    receipt: int = 0
    """When the last good message arrived."""
    trouble: str = ""
    """Why the newest message was dropped, or why none can be read."""
    publishers: int = 1
    """How many publishers the topic has. A live host counts them about once a second."""
    subscribed: bool = False
    """Whether a live host has found a publisher that it can read."""

    def deliver(self, sample: S, now: int) -> None:
        self.accepted += 1
        self.receipt = now
        self.trouble = ""
        self.handle(sample, now)

    def drop(self, reason: str) -> None:
        self.drops[reason] += 1
        self.trouble = reason

    def reject(self, reason: str) -> None:
        """For a handler: the sample just delivered is a bad one after all."""
        self.accepted -= 1
        self.drop(reason)

    @property
    def expected(self) -> bool:
        """Whether its silence means anything."""
        return bool(self.topic) and (self.accepted > 0 or not self.optional)

    def can_wait(self) -> bool:
        return not self.urgent

    def heard_within(self, duration: int, now: int) -> bool:
        return self.accepted > 0 and abs(now - self.receipt) <= duration

    def silence(self, now: int) -> str:
        """Why nothing usable is arriving, for a status message."""
        if self.trouble:
            return f"{self.trouble} ({self.topic}); check {self.name}"
        if self.accepted:
            return f"{self.topic} has been silent for {(now - self.receipt) / SECOND:.2f} s"
        return f"no message on {self.topic}; check {self.name} and that its publisher runs"


# An interval of more than this many usual ones is counted as a gap.
GAP_IN_PERIODS = 2.5


@dataclass(eq=False)
class StampedInput(Input[T]):
    """An input whose handler gets rising stamps, in the steady time of `clocks.py`."""

    clock: TopicClock = field(default_factory=lambda: TopicClock(ComputerClock()))
    period: float = 0.0
    """The usual nanoseconds between stamps."""
    gaps: int = 0
    time_offset: int = 0
    """Added to each stamp."""
    _first_step: int = 0

    @property
    def stamp(self) -> int:
        return self.clock.stamp

    def deliver(self, sample: T, now: int) -> None:
        last = self.clock.stamp
        try:
            stamp = sample.stamp and sample.stamp + self.time_offset
            stamp = self.clock.steady(stamp, now, self.period)
        except MessageError as error:
            self.drop(str(error))
            return
        if last and (step := stamp - last) > 0:
            # Either of the first two intervals may be a gap.
            if period := self.period or min(step, self._first_step):
                if step > GAP_IN_PERIODS * period:
                    self.gaps += 1
                    step = int(GAP_IN_PERIODS * period)
                self.period = period + 0.05 * (step - period)
            else:
                self._first_step = step
        Input.deliver(self, sample if stamp == sample.stamp else sample._replace(stamp=stamp), now)

"""What every chain has in common, and all that a host knows of one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar

from ..events import Diagnostics, Event, EventKind, Level, Status
from ..ports import Client, Input, Output, StampedInput
from ..samples import SECOND
from ..settings import Settings

TICK = SECOND // 20
DIAGNOSTICS_PERIOD = SECOND
# A cause must have been gone for this long before it is logged again.
QUIET_TIME = 10 * SECOND

Service = Callable[[int], tuple[bool, str]]
"""A Trigger: takes the time, and returns success and a message."""

InputT = TypeVar("InputT", bound=Input[Any])
OutputT = TypeVar("OutputT", bound=Output[Any])
Arguments = ParamSpec("Arguments")


def _raise(error: Exception) -> None:
    raise error


class Every:
    """Comes due once a period, and at once when time has gone backwards."""

    def __init__(self, period: int) -> None:
        self._period = period
        self._next = 0

    def due(self, now: int) -> bool:
        if self._next - self._period <= now < self._next:
            return False
        self._next = now - now % self._period + self._period
        return True


class Chain(ABC):
    """A host feeds `inputs`, calls `tick`, and connects `outputs`, `services` and the callbacks."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.settings = settings
        self.inputs: list[Input[Any]] = []
        self.outputs: list[Output[Any]] = []
        self.clients: list[Client] = []
        self.services: dict[str, Service] = {}
        self.announce: Callable[[Event], None] = lambda event: None
        self.save: Callable[[Mapping[str, object]], None] = lambda state: None
        """Has the host write a JSON-able state at once, to be restored if this process dies."""
        self.listen_to_tf: Callable[[Input[Any]], None] = lambda port: None
        """Has a live host feed this input from now on. All of TF is too dear to read unasked."""
        self.on_exception: Callable[[Exception], None] = _raise
        self._diagnostics: Output[Diagnostics] = self.add_output(
            Output("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
        )
        self._diagnostics_timer = Every(DIAGNOSTICS_PERIOD)
        self._status_changed = False
        self._last_held: dict[object, int] = {}
        self._counted: dict[str, tuple[int, int]] = {}
        self._rates: dict[str, float] = {}

    def add_input(self, port: InputT) -> InputT:
        """An input with an empty topic is off: it exists, and no host feeds it."""
        if port.topic:
            port.topic = self.settings.resolve(port.topic)
            self.inputs.append(port)
        return port

    def add_output(self, port: OutputT) -> OutputT:
        port.topic = self.settings.resolve(port.topic)
        self.outputs.append(port)
        return port

    def add_client(self, port: Client) -> Client:
        port.service = self.settings.resolve(port.service)
        self.clients.append(port)
        return port

    def guarded(self, callback: Callable[Arguments, None]) -> Callable[Arguments, None]:
        """For what runs inside another chain's work: an exception then stays with this chain."""

        def run(*arguments: Arguments.args, **named: Arguments.kwargs) -> None:
            try:
                callback(*arguments, **named)
            except Exception as error:
                self.on_exception(error)

        return run

    def report(self, stamp: int, level: Level, kind: str, detail: str, **values: object) -> None:
        self._status_changed = True
        self.announce(Event(stamp, level, kind, detail, values))

    def report_warnings(self, stamp: int, warnings: Mapping[str, str]) -> None:
        """Takes all that holds now, by cause, and reports what is new."""
        for cause, text in warnings.items():
            if self.is_news(cause, stamp):
                self.report(stamp, Level.WARN, EventKind.WARNING, text)

    def is_news(self, cause: object, now: int) -> bool:
        """Call while a cause holds. One that comes and goes is news only the first time."""
        last, self._last_held[cause] = self._last_held.get(cause), now
        return last is None or abs(now - last) > QUIET_TIME

    def use_monotonic_clock(self, read: Callable[[], int]) -> None:  # noqa: B027 (optional)
        """Called once by a host whose time is the computer's own, and so may step."""

    def restore(self, state: Mapping[str, object]) -> None:  # noqa: B027 (optional to override)
        """Called once, before any input, with what an earlier process last gave to `save`.

        May raise ValueError, KeyError or TypeError for a damaged state. The host then goes on.
        """

    def stop(self, now: int) -> None:  # noqa: B027 (optional to override)
        """Called when the user ends the process. It may `save` once more."""

    @abstractmethod
    def status(self, now: int) -> Status:
        """The state and the reason for it."""

    def shortfall(self, now: int) -> str:
        """At the end of a recording: how the chain failed to do its job, or "" if it did not."""
        return ""

    def tick(self, now: int) -> None:
        """Called every `TICK` of the host's clock."""
        if due := self._diagnostics_timer.due(now):
            self._measure_rates(now)
        if (due or self._status_changed) and self._diagnostics.wanted():
            self._status_changed = False
            level, message, values = self.status(now)
            self.publish_status(now, Status(level, message, {**values, **self._input_values(now)}))

    def publish_status(self, now: int, status: Status) -> None:
        self._diagnostics.send(Diagnostics(now, self.settings.resolve(self.name), status))

    def _measure_rates(self, now: int) -> None:
        for port in self.inputs:
            then, count = self._counted.get(port.name, (now, 0))
            self._rates[port.name] = (port.accepted - count) * SECOND / max(now - then, SECOND // 2)
            self._counted[port.name] = now, port.accepted

    def _input_values(self, now: int) -> dict[str, object]:
        values: dict[str, object] = {}
        for port in self.inputs:
            if port.optional and not (port.accepted or port.drops):
                continue
            values[f"{port.topic} rate"] = f"{self._rates[port.name]:.1f} Hz"
            if isinstance(port, StampedInput) and port.accepted:
                age = now - port.receipt + port.clock.delay
                values[f"{port.topic} age"] = f"{age / SECOND:.3f} s"
                values[f"{port.topic} gaps"] = port.gaps
            values[f"{port.topic} dropped"] = port.drops.total()
            values.update({f"{port.topic} dropped: {why}": n for why, n in port.drops.items()})
        return values

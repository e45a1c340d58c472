"""Runs chains on a recording, as the node host runs them on ROS."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from .. import wire
from ..chains.chain import TICK, Chain, Service
from ..clocks import MAX_PAUSE, ComputerClock
from ..errors import InputError
from ..events import Event, EventKind
from ..ports import Input, Output
from ..samples import SECOND, MissionFrame, Odometry
from .bags import Recording
from .bags.part import Message
from .recorder_clock import StepFinder

MAX_EVENTS = 10_000  # beyond this, only latches and losses are kept
# A silence of every topic for this long may be a step of the clock, or a logger's hole.
MIN_LEAP = 2 * TICK
LOOK_AHEAD = SECOND  # longer than any usable odometry's latency and period

Receiver = Callable[[bytes, int], None]
"""Takes a message's bytes and its receipt time."""


def _call(service: Service, raw: bytes, now: int) -> None:
    service(now)


class ReplayHost:
    """Times are nanoseconds on the recording's clock."""

    def __init__(self, chains: Sequence[Chain]) -> None:
        self.chains = chains
        self.now = 0
        self.events: list[Event] = []
        self.each_tick: list[Callable[[int], None]] = []
        self._next_tick = self._stepped = 0
        self._clock = ComputerClock()
        self._skips_holes = False
        self._step_finder: tuple[str, StepFinder] | None = None
        self._listeners: dict[Output[Any], list[Callable[[Any], None]]] = defaultdict(list)
        self.outputs = [port for chain in chains for port in chain.outputs]
        self.inputs: list[Input[Any]] = []
        published = {port.topic: port for port in self.outputs}
        for chain in chains:
            chain.announce = self._keep_event
            for port in chain.inputs:
                if port.kind is MissionFrame and port.topic in published:
                    self.listen(published[port.topic], self._forwarder(port))
                elif port not in self.inputs:
                    self.inputs.append(port)
        for output in self.outputs:
            output.wanted = self._listeners[output].__len__  # type: ignore[assignment]

    def _forwarder(self, port: Input[Any]) -> Callable[[Any], None]:
        return lambda sample: port.deliver(sample, self.now)

    def _keep_event(self, event: Event) -> None:
        if len(self.events) < MAX_EVENTS or event.kind in (EventKind.LATCH, EventKind.LOST):
            self.events.append(event)

    def listen(self, port: Output[Any], listener: Callable[[Any], None]) -> None:
        listeners = self._listeners[port]
        listeners.append(listener)

        def send(sample: object) -> None:
            for listen in listeners:
                listen(sample)

        port.send = send if len(listeners) > 1 else listener

    def tap(self, name: str, listener: Callable[[Any], None]) -> Input[Any] | None:
        """Shows the listener each good sample of the input with this parameter's name."""
        port = next((port for port in self.inputs if port.name == name), None)
        if port:
            handle = port.handle

            def both(sample: object, now: int) -> None:
                handle(sample, now)
                listener(sample)

            port.handle = both
        return port

    def receivers(self, recording: Recording) -> dict[str, list[Receiver]]:
        """By topic. Raises InputError if the recording lacks a required topic."""
        receivers: dict[str, list[Receiver]] = defaultdict(list)
        # Sorted in reverse, vins.topic comes first, so missing odometry is the error reported.
        for name in sorted({port.name for port in self.inputs}, reverse=True):
            port, *same_topic = (port for port in self.inputs if port.name == name)
            msgtype = recording.topics.get(port.topic)
            if msgtype and (msgtype in wire.DECODERS[port.kind] or not port.optional):
                try:
                    receivers[port.topic].append(wire.receiver(port, msgtype, *same_topic))
                except InputError as error:
                    raise recording.error(f"{port.name} is {port.topic}, but {error}") from None
            elif port.required:
                raise recording.error(f"{port.name} is {port.topic}, which it does not hold")
            if msgtype and name == "vins.topic":
                self._step_finder = port.topic, StepFinder(wire.DECODERS[Odometry][msgtype])
                receivers[port.topic].append(self._step_finder[1].remember)
        self._skips_holes = recording.drops_stretches
        for chain in self.chains:
            chain.use_monotonic_clock(lambda: self._clock.steady(self.now - self._stepped))
            # The flight recorder keeps each call of a service, as a message of the same name.
            for service, call in chain.services.items():
                if (topic := chain.settings.resolve(service)) in recording.topics:
                    receivers[topic].append(partial(_call, call))
        return receivers

    def run(self, messages: Iterable[Message], receivers: dict[str, list[Receiver]]) -> None:
        rest = iter(messages)
        for topic, receipt, raw in rest:
            if not self._next_tick - 2 * TICK <= receipt < self._next_tick:
                if self._next_tick and MIN_LEAP < receipt - self.now <= MAX_PAUSE:
                    self.run(self._leap((topic, receipt, raw), rest), receivers)
                    continue
                self.advance(receipt)
            self.now = receipt
            for receive in receivers[topic]:
                receive(raw, receipt)

    def _leap(self, first: Message, rest: Iterator[Message]) -> list[Message]:
        """Takes time across a silence of every topic. Returns the messages that it has read."""
        ahead, receipt = [first], first[1]
        if self._skips_holes:
            # Each topic has the time to speak again before its silence is judged.
            self._next_tick = receipt + MIN_LEAP
        elif self._step_finder:
            odometry, finder = self._step_finder
            while 0 <= ahead[-1][1] - receipt < LOOK_AHEAD and (message := next(rest, None)):
                ahead.append(message)
            poses = [raw for topic, _, raw in ahead if topic == odometry]
            if step := finder.step(receipt - self.now, poses):
                self._stepped += min(step, receipt - self.now)
                self._tick(receipt)
        self.advance(receipt)
        return ahead

    def advance(self, until: int) -> None:
        """Ticks up to `until`."""
        # A long hole in the recording, or a step of its clock, is skipped without ticks.
        if not (self._next_tick and -2 * TICK <= until - self._next_tick <= MAX_PAUSE):
            self._tick(until)
        while self._next_tick <= until:
            self._tick(self._next_tick)
        self.now = until

    def _tick(self, now: int) -> None:
        self.now, self._next_tick = now, now - now % TICK + TICK
        for chain in self.chains:
            chain.tick(now)
        for job in self.each_tick:
            job(now)

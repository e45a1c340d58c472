"""Runs chains on a recording, as the node host runs them on ROS."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .. import wire
from ..chains.chain import TICK, Chain
from ..clocks import MAX_PAUSE
from ..errors import InputError
from ..ports import Input, Output
from ..samples import Event, EventKind, MissionFrame
from .bags import Recording
from .bags.part import Message

MAX_EVENTS = 10_000  # beyond this, only latches and losses are kept

Receiver = Callable[[bytes, int], None]
"""Takes a message's bytes and its receipt time."""


class ReplayHost:
    """Times are nanoseconds on the recording's clock."""

    def __init__(self, chains: Sequence[Chain]) -> None:
        self.chains = chains
        self.now = 0
        self.events: list[Event] = []
        self.each_tick: list[Callable[[int], None]] = []
        self._next_tick = 0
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
        return receivers

    def run(self, messages: Iterable[Message], receivers: dict[str, list[Receiver]]) -> None:
        for topic, receipt, raw in messages:
            if not self._next_tick - 2 * TICK <= receipt < self._next_tick:
                self.advance(receipt)
            self.now = receipt
            for receive in receivers[topic]:
                receive(raw, receipt)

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

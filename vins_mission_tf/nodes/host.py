"""Runs chains as ROS 2 nodes, one node each, in one process."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from ..chains.chain import TICK, Chain, Every, Service
from ..errors import InputError
from ..ports import Input, Output
from ..samples import SECOND, Diagnostics, Event, Level, MissionFrame, Status
from .clients import Clients
from .clock import node_clock
from .exceptions import ExceptionGuard
from .loop import Loop
from .notices import Notices
from .publisher import Publishers
from .saved_state import SavedState
from .subscriber import InputTopic, keep_subscribed

NO_CLOCK = "use_sim_time is set, but /clock has not started"


class Host:
    """The first chain has priority: it gets each sample first, and its outputs leave first."""

    def __init__(
        self, nodes: Mapping[Chain, Node], loop: Loop, fed_directly: Sequence[Input[Any]] = ()
    ) -> None:
        self._nodes, self._loop = nodes, loop
        self.notices = {chain: Notices(node.get_logger()) for chain, node in nodes.items()}
        self._guard = ExceptionGuard(self.notices)
        self._publishers = Publishers(loop)
        self._postponed: deque[tuple[Chain, Callable[[Any], None], object]] = deque()
        self._saved = [self._saved_state(chain) for chain in nodes]
        self._status_timers = {chain: Every(SECOND) for chain in nodes}
        self._ticked = 0

        first, *others = nodes
        for chain in nodes:
            self._connect(chain)
        for chain in others:
            for port in chain.outputs:
                port.send = self._postponing(chain, port.send)
        if others:
            loop.before_waiting(self._run_postponed)
        self.now = node_clock(nodes[first], loop, self._restore)
        if self.now is time.time_ns:
            for chain in nodes:
                chain.use_monotonic_clock(time.monotonic_ns)
        self._subscribe(fed_directly)
        self._clients = {chain: Clients(node, chain.clients) for chain, node in nodes.items()}
        loop.every(TICK, self._tick)
        loop.every(SECOND, self._guard.withdraw_old)
        loop.when_stopped(self._stop)

    def _stop(self) -> None:
        now = self.now()
        for chain, saved in zip(self._nodes, self._saved, strict=True):
            chain.stop(now)
            saved.write(now)

    def _saved_state(self, chain: Chain) -> SavedState:
        node = self._nodes[chain]
        topics = [node.resolve_topic_name(port.topic) for port in chain.inputs]
        return SavedState(chain, self.notices[chain], node.context.get_domain_id(), topics)

    def _restore(self, now: int, clock_publishers: Sequence[str]) -> None:
        for saved in self._saved:
            saved.restore(now, clock_publishers)

    def _connect(self, chain: Chain) -> None:
        node, notices = self._nodes[chain], self.notices[chain]

        def announce(event: Event) -> None:
            notices.log(event.level, f"{event.kind}: {event.detail}")

        chain.announce = announce
        for port in chain.outputs:
            with suppress(InputError) if port.optional else nullcontext():
                self._publishers.advertise(node, port)
            if port.topic == "/diagnostics":
                port.send = partial(_send_with_notices, port.send, notices)
        for name, service in chain.services.items():
            node.create_service(Trigger, name, self._responder(chain, service))

    def _responder(self, chain: Chain, service: Service) -> Callable[[Any, Any], Any]:
        def respond(_: Any, response: Any) -> Any:
            try:
                response.success, response.message = service(self.now())
            except Exception as error:
                self._guard.report(error, chain)
                response.success, response.message = False, "internal error; see the node's log"
            return response

        return respond

    def _subscribe(self, fed_directly: Sequence[Input[Any]]) -> None:
        """A topic is taken once, by the first node that reads it."""
        outputs = {port.topic: port for chain in self._nodes for port in chain.outputs}
        readers: dict[str, tuple[Node, list[Input[Any]]]] = {}
        for chain, node in self._nodes.items():
            for port in chain.inputs:
                if port.kind is MissionFrame and port.topic in outputs:
                    self._forward(outputs[port.topic], chain, port)
                elif port not in fed_directly:
                    _, ports = readers.setdefault(port.topic, (node, []))
                    if port not in ports:
                        ports.append(port)
        topics = [
            InputTopic(node, self._loop, ports, self.now, self._guard.report_input)
            for node, ports in readers.values()
        ]
        keep_subscribed(self._loop, topics)

    def _forward(self, output: Output[Any], chain: Chain, port: Input[Any]) -> None:
        """What one chain tells another goes to it directly, as well as to the topic."""
        publish = output.send
        deliver = self._postponing(chain, lambda sample: port.deliver(sample, self.now()))

        def send(sample: object) -> None:
            publish(sample)
            deliver(sample)

        output.send = send

    def _postponing(self, chain: Chain, action: Callable[[Any], None]) -> Callable[[Any], None]:
        """The action runs once the messages at hand have been through the first chain."""
        postpone = self._postponed.append
        return lambda sample: postpone((chain, action, sample))

    def _run_postponed(self) -> None:
        postponed = self._postponed
        while postponed:
            chain, action, sample = postponed.popleft()
            try:
                action(sample)
            except Exception as error:
                self._guard.report(error, chain)

    def _tick(self) -> None:
        """A paused simulation pauses the chains. One that has not begun still gets a status."""
        now = self.now()
        for chain, node in self._nodes.items():
            if now != self._ticked:
                try:
                    self._clients[chain].deliver_replies(now)
                    chain.tick(now)
                except Exception as error:
                    self._guard.report(error, chain)
                    self._stand_in(chain, now, Status(Level.ERROR, "failed: no status"))
            elif not now and self._stand_in(chain, now, Status(Level.WARN, f"waiting: {NO_CLOCK}")):
                node.get_logger().warning(NO_CLOCK, skip_first=True, throttle_duration_sec=5.0)
        self._ticked = now
        for saved in self._saved:
            saved.write(now)

    def _stand_in(self, chain: Chain, now: int, status: Status) -> bool:
        """Publishes a status once a second, for a chain that cannot. True if it was due."""
        if due := self._status_timers[chain].due(time.monotonic_ns()):
            chain.publish_status(now, status)
        return due


def _send_with_notices(
    send: Callable[[Diagnostics], None], notices: Notices, sample: Diagnostics
) -> None:
    send(sample._replace(status=notices.added_to(sample.status)))

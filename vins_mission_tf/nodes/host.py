"""Runs chains as ROS 2 nodes, one node each, in one process."""

import atexit
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from ..chains.alignment import AlignmentChain
from ..chains.chain import TICK, Chain, Every, Service
from ..errors import InputError
from ..events import Diagnostics, Level, Status
from ..ports import Input, Output
from ..samples import SECOND, MissionFrame
from ..wire.cdr import Writer
from .clients import Clients
from .clock import node_clock
from .exceptions import ExceptionGuard
from .loop import Loop
from .notices import Notices
from .publisher import Publishers
from .recorder.tap import Recorder
from .saved_state import SavedState
from .subscriber import Subscribers

NO_CLOCK = "use_sim_time is set, but /clock has not started"
EMPTY = Writer().put("B", 0).bytes()


class Hosted:
    """A chain, its node, and what the host keeps for it."""

    def __init__(self, chain: Chain, node: Node, now: Callable[[], int], vital: bool) -> None:
        self.chain, self.node = chain, node
        self.notices = notices = Notices(node.get_logger())
        self.guard = ExceptionGuard(notices, vital)
        topics = [node.resolve_topic_name(port.topic) for port in chain.inputs if port.required]
        self.saved = SavedState(chain, notices, node.context.get_domain_id(), topics, now)
        self._clients = Clients(node, chain.clients)
        self._status_timer = Every(SECOND)
        chain.announce = lambda event: notices.log(event.level, f"{event.kind}: {event.detail}")
        chain.on_exception = self.guard.report

    def tick(self, now: int) -> None:
        try:
            self._clients.deliver_replies(now)
            self.chain.tick(now)
        except Exception as error:
            self.guard.report(error)
            self.stand_in(now, Status(Level.ERROR, "failed: no status"))

    def stand_in(self, now: int, status: Status) -> bool:
        """Publishes a status once a second, for a chain that cannot. True if it was due."""
        if due := self._status_timer.due(time.monotonic_ns()):
            self.chain.publish_status(now, status)
        return due

    def add_notices(self, port: Output[Diagnostics]) -> None:
        send, added_to = port.send, self.notices.added_to
        port.send = lambda sample: send(sample._replace(status=added_to(sample.status)))


class Host:
    """The first chain has priority: it gets each sample first, and its outputs leave first."""

    def __init__(
        self, nodes: Mapping[Chain, Node], loop: Loop, fed_directly: Sequence[Input[Any]] = ()
    ) -> None:
        self._loop, self._ticked = loop, 0
        self._postponed: deque[tuple[Callable[[Any], None], object]] = deque()
        chain, node = next(iter(nodes.items()))
        self._hosted = [
            Hosted(each, nodes[each], lambda: self.now(), vital=each is chain) for each in nodes
        ]
        self.notices = self._hosted[0].notices
        self.now: Callable[[], int] = node_clock(node, loop, self._restore)
        self._recorder = None
        if isinstance(chain, AlignmentChain) and chain.settings.record.folder:
            self._recorder = Recorder(chain, self.notices)
            atexit.register(self._recorder.close)
        self._publishers = Publishers(loop, self._recorder, self.now)
        self._subscribers = Subscribers(loop, self.now)
        for hosted in self._hosted:
            self._connect(hosted)
        self._subscribe(fed_directly)
        if len(nodes) > 1:
            loop.before_waiting(self._run_postponed)
        loop.every(TICK, self._tick)
        loop.when_stopped(self._stop)

    def _stop(self) -> None:
        for hosted in self._hosted:
            hosted.chain.stop(self.now())

    def _restore(self, now: int, clock_publishers: Sequence[str]) -> None:
        for hosted in self._hosted:
            hosted.saved.restore(now, clock_publishers)

    def _connect(self, hosted: Hosted) -> None:
        chain = hosted.chain
        if self.now is time.time_ns:
            chain.use_monotonic_clock(time.monotonic_ns)
        chain.listen_to_tf = partial(self._listen_to_tf, hosted)
        for port in chain.outputs:
            try:
                self._publishers.advertise(hosted.node, port)
            except InputError as error:
                if not port.optional:
                    raise
                port.trouble = str(error)
            if port.topic == "/diagnostics":
                hosted.add_notices(port)
            if hosted is not self._hosted[0]:
                port.send = self._postponing(chain, port.send)
        for name, service in chain.services.items():
            hosted.node.create_service(Trigger, name, self._responder(hosted, name, service))

    def _responder(self, hosted: Hosted, name: str, service: Service) -> Callable[[Any, Any], Any]:
        def respond(_: Any, response: Any) -> Any:
            now = self.now()
            if self._recorder:
                topic = hosted.chain.settings.resolve(name)
                self._recorder.tap(topic, "std_msgs/msg/Empty")(EMPTY, now)
            try:
                response.success, response.message = service(now)
            except Exception as error:
                hosted.guard.report(error)
                response.success, response.message = False, "internal error; see the node's log"
            return response

        return respond

    def _subscribe(self, fed_directly: Sequence[Input[Any]]) -> None:
        outputs = {port.topic: port for each in self._hosted for port in each.chain.outputs}
        for hosted in self._hosted:
            for port in hosted.chain.inputs:
                if port.kind is MissionFrame and port.topic in outputs:
                    self._forward(outputs[port.topic], hosted.chain, port)
                elif port not in fed_directly:
                    self._subscribers.add(hosted.node, port, hosted.guard, self._recorder)

    def _listen_to_tf(self, hosted: Hosted, port: Input[Any]) -> None:
        self._subscribers.add(hosted.node, port, hosted.guard, recorder=None)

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
        postpone, guarded = self._postponed.append, chain.guarded(action)
        return lambda sample: postpone((guarded, sample))

    def _run_postponed(self) -> None:
        postponed = self._postponed
        while postponed:
            action, sample = postponed.popleft()
            action(sample)

    def _tick(self) -> None:
        """A paused simulation pauses the chains. One that has not begun still gets a status."""
        now, first = self.now(), self._hosted[0]
        if now != self._ticked:
            self._ticked = now
            if self._recorder:
                first.chain.guarded(self._recorder.tick)(now)
            for hosted in self._hosted:
                hosted.tick(now)
        elif not now:
            waiting = Status(Level.WARN, f"waiting: {NO_CLOCK}")
            if [hosted for hosted in self._hosted if hosted.stand_in(now, waiting)]:
                first.node.get_logger().warning(NO_CLOCK, skip_first=True, throttle_duration_sec=5)

"""Subscribes once to each input topic, as soon as its publisher shows the topic's type."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rclpy.subscription import Subscription

from .. import wire
from ..errors import InputError
from ..ports import Delivery, Input
from ..samples import SECOND
from .executors import Urgency
from .loop import Loop
from .topics import INPUT_DEPTH, message_class, qos

DISCOVERY_PERIOD_NS = SECOND // 10
# Just after a start, which may be a restart in flight, publishers are looked for more often.
START_NS, START_DISCOVERY_PERIOD_NS = 2 * SECOND, SECOND // 100
REVIEW_PERIOD_NS = SECOND

OnException = Callable[[Exception, Sequence[Input[Any]]], None]


class InputTopic:
    """One topic, and all the inputs that read it."""

    def __init__(
        self,
        node: Node,
        loop: Loop,
        ports: Sequence[Input[Any]],
        now: Callable[[], int],
        on_exception: OnException,
    ) -> None:
        self._node, self._loop, self._ports = node, loop, ports
        self._now, self._on_exception = now, on_exception
        self._remapped = node.resolve_topic_name(ports[0].topic)
        self._count_publishers = loop.executor.publisher_counter(node, self._remapped)
        self._subscription: Subscription | None = None
        self._latched = False
        self._tried: set[bytes] = set()
        """Publishers whose type cannot be read."""
        self.wanted_soon = not all(port.optional for port in ports)

    def discover(self) -> None:
        if self._subscription or not self._count_publishers():
            return
        for publisher in (found := self._node.get_publishers_info_by_topic(self._remapped)):
            if not self._subscription and bytes(publisher.endpoint_gid) not in self._tried:
                self._subscribe(publisher, all(map(_latches, found)))

    def review(self) -> None:
        count = self._count_publishers()
        for port in self._ports:
            port.publishers = count
        if count:
            self.discover()
        # A latched subscription would never hear a later publisher that does not latch.
        if self._latched:
            publishers = self._node.get_publishers_info_by_topic(self._remapped)
            if not all(map(_latches, publishers)):
                self._node.destroy_subscription(self._subscription)
                self._subscription, self._latched = None, False

    def _subscribe(self, publisher: Any, all_latch: bool) -> None:
        msgtype = publisher.topic_type
        receivers, now = self._receivers(msgtype), self._now
        if not receivers:
            self._tried.add(bytes(publisher.endpoint_gid))
            self.wanted_soon = False
            return

        def on_message(raw: bytes) -> None:
            if receipt := now():
                for receive, ports in receivers:
                    try:
                        receive(raw, receipt)
                    except Exception as error:
                        self._on_exception(error, ports)

        wants_latched = all(port.delivery is Delivery.LATCHED for port in self._ports)
        self._latched = wants_latched and all_latch
        profile = qos(Delivery.LATCHED if self._latched else Delivery.BEST_EFFORT, INPUT_DEPTH)
        self._subscription = self._node.create_subscription(
            message_class(msgtype), self._ports[0].topic, on_message, profile, raw=True
        )
        self._loop.set_urgency(self._subscription, self._urgency)

    def _receivers(
        self, msgtype: str
    ) -> list[tuple[Callable[[bytes, int], None], list[Input[Any]]]]:
        """One for each parameter that names this topic, in the order that a replay uses."""
        receivers = []
        for name in sorted({port.name for port in self._ports}, reverse=True):
            ports, trouble = [port for port in self._ports if port.name == name], ""
            try:
                receive = wire.receiver(ports[0], msgtype, *ports[1:])
                message_class(msgtype)
                receivers.append((receive, ports))
            except InputError as error:
                trouble = str(error)
            for port in ports:
                port.trouble, port.subscribed = trouble, not trouble
        return receivers

    def _urgency(self) -> Urgency:
        for port in self._ports:
            if not port.can_wait():
                return Urgency.AT_ONCE
        return Urgency.BEFORE_OTHERS


def keep_subscribed(loop: Loop, topics: Sequence[InputTopic]) -> None:
    start_ends_ns = time.monotonic_ns() + START_NS

    def discover() -> None:
        for topic in topics:
            if topic.wanted_soon:
                topic.discover()

    def discover_at_start() -> None:
        for topic in topics:
            topic.discover()
        if time.monotonic_ns() > start_ends_ns:
            loop.cancel(discover_at_start)

    def review() -> None:
        for topic in topics:
            topic.review()

    loop.every(START_DISCOVERY_PERIOD_NS, discover_at_start)
    loop.every(DISCOVERY_PERIOD_NS, discover)
    loop.every(REVIEW_PERIOD_NS, review)


def _latches(publisher: Any) -> bool:
    profile = publisher.qos_profile
    return bool(
        profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
        and profile.reliability == ReliabilityPolicy.RELIABLE
    )

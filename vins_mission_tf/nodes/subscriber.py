"""Subscribes once to each input topic, as soon as its publisher shows the topic's type."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rclpy.subscription import Subscription

from .. import wire
from ..errors import InputError
from ..ports import Delivery, Input
from ..samples import SECOND, Attitude, Imu
from ..vr_samples import TfLinks
from .exceptions import ExceptionGuard
from .executors import Urgency
from .loop import Loop
from .recorder.tap import Recorder
from .topics import message_class, qos

DISCOVERY_PERIOD_NS = SECOND // 10
# Just after a start, which may be a restart in flight, publishers are looked for more often.
START_NS, START_DISCOVERY_PERIOD_NS = 2 * SECOND, SECOND // 100
REVIEW_PERIOD_NS = SECOND
SLOW_TOPIC = 25  # messages in that period, as from a barometer or a GNSS receiver

Receiver = tuple[Callable[[bytes, int], None], Callable[[Exception], None]]
"""What takes a message's bytes and its receipt time, and what takes its exception."""


class InputTopic:
    """One topic, and all the inputs that read it."""

    def __init__(
        self, node: Node, loop: Loop, topic: str, now: Callable[[], int], recorder: Recorder | None
    ) -> None:
        self._node, self._loop, self._topic = node, loop, topic
        self._now, self._recorder = now, recorder
        self._ports: dict[Input[Any], ExceptionGuard] = {}
        self._remapped = node.resolve_topic_name(topic)
        self._count_publishers = loop.executor.publisher_counter(node, self._remapped)
        self._subscription: Subscription | None = None
        self._delivery = Delivery.BEST_EFFORT
        self._accepted, self._slow = 0, False
        self.unreadable: set[bytes] = set()
        """The identities of publishers whose type we cannot read."""

    def add(self, port: Input[Any], guard: ExceptionGuard) -> None:
        """An input that chains share belongs to the first. The others guard their own callbacks."""
        self._ports.setdefault(port, guard)

    def discover(self) -> None:
        if self._subscription or not self._count_publishers():
            return
        for publisher in (found := self._node.get_publishers_info_by_topic(self._remapped)):
            if not self._subscription and bytes(publisher.endpoint_gid) not in self.unreadable:
                self._subscribe(publisher, min(map(_offered, found)))

    def review(self) -> None:
        count = self._count_publishers()
        for port in self._ports:
            port.publishers = count
        before, self._accepted = self._accepted, max(port.accepted for port in self._ports)
        self._slow = self._accepted - before < SLOW_TOPIC and not self._inertial()
        # A subscription never hears a later publisher that offers less than it asks for.
        if self._delivery is not Delivery.BEST_EFFORT:
            publishers = self._node.get_publishers_info_by_topic(self._remapped)
            if any(_offered(publisher) < self._delivery for publisher in publishers):
                self._node.destroy_subscription(self._subscription)
                self._subscription, self._delivery = None, Delivery.BEST_EFFORT
        if count:
            self.discover()

    def _subscribe(self, publisher: Any, offered: Delivery) -> None:
        msgtype, ports = publisher.topic_type, self._ports
        receivers, now = self._receivers(msgtype), self._now
        if not receivers:
            self.unreadable.add(bytes(publisher.endpoint_gid))
            return
        wanted = min(port.delivery for port in ports)
        latched = wanted is Delivery.LATCHED
        tap = self._recorder and self._recorder.tap(self._topic, msgtype, latched)

        def on_message(raw: bytes) -> None:
            if receipt := now():
                if tap:
                    tap(raw, receipt)
                for receive, report in receivers:
                    try:
                        receive(raw, receipt)
                    except Exception as error:
                        report(error)

        self._delivery, depth = min(wanted, offered), max(port.depth for port in ports)
        if self._inertial():
            depth = self._loop.executor.inertial_depth
        profile = qos(self._delivery, depth)
        self._subscription = self._node.create_subscription(
            message_class(msgtype), self._topic, on_message, profile, raw=True
        )
        self._loop.set_urgency(self._subscription, self._urgency)

    def _receivers(self, msgtype: str) -> list[Receiver]:
        """One for each parameter that names this topic, in the order that a replay uses."""
        receivers: list[Receiver] = []
        for name in sorted({port.name for port in self._ports}, reverse=True):
            ports, trouble = [port for port in self._ports if port.name == name], ""
            try:
                receive = wire.receiver(ports[0], msgtype, *ports[1:])
                message_class(msgtype)
                receivers.append((receive, partial(self._ports[ports[0]].report_input, ports)))
            except InputError as error:
                trouble = str(error)
            for port in ports:
                port.trouble, port.subscribed = trouble, not trouble
        return receivers

    def _inertial(self) -> bool:
        return all(port.kind in (Imu, Attitude) for port in self._ports)

    def _urgency(self) -> Urgency:
        for port in self._ports:
            # TF causes no output by itself.
            if not (port.can_wait() or port.kind is TfLinks):
                return Urgency.AT_ONCE
        return Urgency.SELDOM if self._slow else Urgency.BEFORE_OTHERS


class Subscribers:
    def __init__(self, loop: Loop, now: Callable[[], int]) -> None:
        self._loop, self._now = loop, now
        self._topics: dict[str, InputTopic] = {}
        self._start_ends_ns = time.monotonic_ns() + START_NS
        loop.every(START_DISCOVERY_PERIOD_NS, self._discover_at_start)
        loop.every(DISCOVERY_PERIOD_NS, self._discover)
        loop.every(REVIEW_PERIOD_NS, self._review)

    def add(
        self, node: Node, port: Input[Any], guard: ExceptionGuard, recorder: Recorder | None
    ) -> None:
        """A topic is taken once, by the first node that reads it."""
        if port.topic not in self._topics:
            self._topics[port.topic] = InputTopic(node, self._loop, port.topic, self._now, recorder)
        self._topics[port.topic].add(port, guard)

    def _discover(self) -> None:
        for topic in self._topics.values():
            if not topic.unreadable:
                topic.discover()

    def _discover_at_start(self) -> None:
        self._discover()
        if time.monotonic_ns() > self._start_ends_ns:
            self._loop.cancel(self._discover_at_start)

    def _review(self) -> None:
        for topic in self._topics.values():
            topic.review()


def _offered(publisher: Any) -> Delivery:
    profile = publisher.qos_profile
    if profile.reliability != ReliabilityPolicy.RELIABLE:
        return Delivery.BEST_EFFORT
    latched = profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
    return Delivery.LATCHED if latched else Delivery.RELIABLE

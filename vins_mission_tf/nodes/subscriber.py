"""Subscribes to each input once its publisher shows the topic's type."""

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from .. import wire
from ..errors import InputError
from ..ports import Delivery, Input
from ..samples import SECOND
from .loop import Loop, has_publisher
from .topics import INPUT_DEPTH, message_class, qos

DISCOVERY_PERIOD = SECOND // 10


class Subscriber:
    def __init__(
        self, node: Node, loop: Loop, ports: Sequence[Input[Any]], now: Callable[[], int]
    ) -> None:
        self._node, self._loop, self._now = node, loop, now
        self._remapped = {port: node.resolve_topic_name(port.topic) for port in ports}
        self._waiting = list(ports)
        self._latched: dict[Input[Any], Any] = {}
        loop.every(DISCOVERY_PERIOD, self._discover)
        loop.every(SECOND, self._review_latched)

    def _publishers(self, port: Input[Any]) -> list[Any]:
        topic = self._remapped[port]
        present = has_publisher(self._node, topic)
        return list(self._node.get_publishers_info_by_topic(topic)) if present else []

    def _discover(self) -> None:
        for port in list(self._waiting):
            if publishers := self._publishers(port):
                try:
                    self._subscribe(port, publishers)
                    self._waiting.remove(port)
                except InputError as error:
                    port.trouble = str(error)

    def _review_latched(self) -> None:
        """A latched subscription would never hear a later publisher that does not latch."""
        for port in list(self._latched):
            if not all(map(_latches, self._publishers(port))):
                self._node.destroy_subscription(self._latched.pop(port))
                self._waiting.append(port)

    def _subscribe(self, port: Input[Any], publishers: list[Any]) -> None:
        msgtype = publishers[0].topic_type
        receive, now = wire.receiver(port, msgtype), self._now
        latched = port.delivery is Delivery.LATCHED and all(map(_latches, publishers))
        profile = qos(Delivery.LATCHED if latched else Delivery.BEST_EFFORT, INPUT_DEPTH)

        def on_message(raw: bytes) -> None:
            if receipt := now():
                receive(raw, receipt)

        subscription = self._node.create_subscription(
            message_class(msgtype), port.topic, on_message, profile, raw=True
        )
        port.trouble = ""
        self._loop.defer(subscription, port.can_wait)
        if latched:
            self._latched[port] = subscription


def _latches(publisher: Any) -> bool:
    profile = publisher.qos_profile
    return bool(
        profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
        and profile.reliability == ReliabilityPolicy.RELIABLE
    )

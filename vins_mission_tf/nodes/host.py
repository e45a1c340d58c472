"""Runs a chain as a ROS 2 node."""

import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rosidl_runtime_py.utilities import get_message
from std_srvs.srv import Trigger

from .. import wire
from ..chains.chain import TICK, Chain, Every, Service
from ..errors import InputError
from ..ports import Delivery, Input, Output
from ..samples import SECOND, Event, Level, Status
from ..settings import Settings
from . import garbage
from .clock import node_clock, stop_rclpys_clock
from .loop import Loop, has_publisher, raw_publish, subscriber_count
from .parameters import declare_settings
from .sockets import widen_send_buffers
from .tf_batch import TfBatch

# When a node falls behind, DDS sheds the oldest input beyond this many messages.
INPUT_DEPTH = 100
OUTPUT_DEPTH = 20
DISCOVERY_PERIOD = SECOND // 10
RECOUNT_PERIOD = SECOND
NO_CLOCK = "use_sim_time is set, but /clock has not started"


def run_node(name: str, start: Callable[[Node, Settings, Loop], object]) -> int:
    """A node's `main`. `start` wires the node up, and may raise InputError."""
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(name, automatically_declare_parameters_from_overrides=True)
    try:
        loop = Loop(node)
        settings = declare_settings(node)
        stop_rclpys_clock(node)
        running = start(node, settings, loop)
        widen_send_buffers()
        garbage.take_over()
        loop.every(garbage.PERIOD, garbage.collect_young)
        loop.run()
        del running
    except InputError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2
    finally:
        node.destroy_node()
        rclpy.shutdown()
    return 0


def qos(delivery: Delivery, depth: int) -> QoSProfile:
    if delivery is Delivery.LATCHED:
        return QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    if delivery is Delivery.BEST_EFFORT:
        return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
    return QoSProfile(depth=depth)


def message_class(msgtype: str) -> Any:
    try:
        return get_message(msgtype)
    except (ImportError, AttributeError):
        package = msgtype.partition("/")[0]
        raise InputError(f"{msgtype} needs the package {package}; build and source it") from None


class Host:
    """Connects a chain's declaration to a node. Inputs are subscribed once their type is known."""

    def __init__(
        self, node: Node, chain: Chain, loop: Loop, fed_directly: Sequence[Input[Any]] = ()
    ) -> None:
        self._node, self._chain, self._loop = node, chain, loop
        self._unsubscribed = [port for port in chain.inputs if port not in fed_directly]
        self._remapped = {p: node.resolve_topic_name(p.topic) for p in self._unsubscribed}
        self._idle_timer = Every(SECOND)
        self._ticked = 0
        self._heard: set[Output[Any]] = set()
        self.now = node_clock(node, loop)
        chain.announce = self._log
        for port in chain.outputs:
            self._advertise(port)
        for name, service in chain.services.items():
            self._offer(name, service)
        loop.every(DISCOVERY_PERIOD, self._discover)
        loop.every(TICK, self._tick)
        loop.every(RECOUNT_PERIOD, self._heard.clear)

    def _tick(self) -> None:
        """A paused simulation pauses the chain; one that has not begun still gets a status."""
        now = self.now()
        if now != self._ticked:
            self._chain.tick(now)
        elif not now and self._idle_timer.due(time.monotonic_ns()):
            self._chain.publish_status(now, Status(Level.WARN, f"waiting: {NO_CLOCK}"))
            self._node.get_logger().warning(NO_CLOCK, skip_first=True, throttle_duration_sec=5.0)
        self._ticked = now

    def _log(self, event: Event) -> None:
        logger, text = self._node.get_logger(), f"{event.kind}: {event.detail}"
        # rclpy ties each line of source to one severity.
        if event.level is Level.OK:
            logger.info(text)
        elif event.level is Level.WARN:
            logger.warning(text)
        else:
            logger.error(text)

    def _advertise(self, port: Output[Any]) -> None:
        publisher = self._node.create_publisher(
            message_class(port.msgtype), port.topic, qos(port.delivery, OUTPUT_DEPTH)
        )
        publish, encode = raw_publish(publisher), wire.encoder(port)
        port.send = lambda sample: publish(encode(sample))
        if port.topic == "/tf":
            batch = TfBatch(port.send)
            port.send = batch.add
            self._loop.before_waiting(batch.flush)
        count = subscriber_count(publisher)

        def wanted() -> bool:
            """Asking ROS is dear, so a subscriber counts as there until the next recount."""
            if port not in self._heard and count():
                self._heard.add(port)
            return port in self._heard

        port.wanted = wanted

    def _offer(self, name: str, service: Service) -> None:
        def respond(_: Any, response: Any) -> Any:
            response.success, response.message = service(self.now())
            return response

        self._node.create_service(Trigger, name, respond)

    def _discover(self) -> None:
        for port in list(self._unsubscribed):
            topic = self._remapped[port]
            if has_publisher(self._node, topic) and (
                publishers := self._node.get_publishers_info_by_topic(topic)
            ):
                try:
                    self._subscribe(port, publishers)
                    self._unsubscribed.remove(port)
                except InputError as error:
                    port.trouble = str(error)

    def _subscribe(self, port: Input[Any], publishers: list[Any]) -> None:
        msgtype = publishers[0].topic_type
        receive, now = wire.receiver(port, msgtype), self.now
        delivery = port.delivery
        if delivery is Delivery.LATCHED and not all(map(_latches, publishers)):
            delivery = Delivery.BEST_EFFORT

        def on_message(raw: bytes) -> None:
            if receipt := now():
                receive(raw, receipt)

        subscription = self._node.create_subscription(
            message_class(msgtype), port.topic, on_message, qos(delivery, INPUT_DEPTH), raw=True
        )
        port.trouble = ""
        self._loop.defer(subscription, port.can_wait)


def _latches(publisher: Any) -> bool:
    profile = publisher.qos_profile
    return bool(
        profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
        and profile.reliability == ReliabilityPolicy.RELIABLE
    )

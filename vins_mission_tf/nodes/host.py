"""Runs a chain as a ROS 2 node."""

import time
from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from .. import wire
from ..chains.chain import TICK, Chain, Every, Service
from ..ports import Input, Output
from ..samples import SECOND, Event, Level, Status
from .clock import node_clock
from .loop import Loop, raw_publish, subscriber_count
from .subscriber import Subscriber
from .tf_batch import TfBatch
from .topics import OUTPUT_DEPTH, message_class, qos

RECOUNT_PERIOD = SECOND
NO_CLOCK = "use_sim_time is set, but /clock has not started"


class Host:
    """Connects a chain's declaration to a node."""

    def __init__(
        self, node: Node, chain: Chain, loop: Loop, fed_directly: Sequence[Input[Any]] = ()
    ) -> None:
        self._node, self._chain, self._loop = node, chain, loop
        self._idle_timer = Every(SECOND)
        self._ticked = 0
        self._heard: set[Output[Any]] = set()
        self.now = node_clock(node, loop)
        chain.announce = self._log
        for port in chain.outputs:
            self._advertise(port)
        for name, service in chain.services.items():
            self._offer(name, service)
        Subscriber(node, loop, [p for p in chain.inputs if p not in fed_directly], self.now)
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

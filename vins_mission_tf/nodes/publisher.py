"""Connects a chain's outputs to ROS publishers."""

from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher

from .. import wire
from ..ports import Output
from ..samples import SECOND
from .loop import Loop
from .tf_batch import TfBatch
from .topics import OUTPUT_DEPTH, RclpyMessages, message_class, qos

RECOUNT_PERIOD_NS = SECOND


class Publishers:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._subscribed: set[Output[Any]] = set()
        loop.every(RECOUNT_PERIOD_NS, self._subscribed.clear)

    def advertise(self, node: Node, port: Output[Any]) -> Publisher:
        """Sets the port's `send` and `wanted`."""
        publisher = node.create_publisher(
            message_class(port.msgtype), port.topic, qos(port.delivery, OUTPUT_DEPTH)
        )
        publish, encode = self._loop.executor.sender(publisher), wire.encoder(port, RclpyMessages())
        port.send = lambda sample: publish(encode(sample))
        if port.topic == "/tf":
            batch = TfBatch(port.send)
            port.send = batch.add
            self._loop.before_waiting(batch.flush)
        count, subscribed = self._loop.executor.subscriber_counter(publisher), self._subscribed

        def wanted() -> bool:
            """Asking ROS is slow, so a subscriber counts as present until the next recount."""
            if port in subscribed:
                return True
            if count():
                subscribed.add(port)
            return port in subscribed

        port.wanted = wanted
        return publisher

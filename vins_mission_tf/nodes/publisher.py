"""Connects a chain's outputs to ROS publishers."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from .. import wire
from ..ports import Delivery, Output
from ..samples import SECOND
from .loop import Loop
from .recorder.tap import Recorder
from .tf_batch import TfBatch
from .topics import message_class, qos

RECOUNT_PERIOD_NS = SECOND
# These only draw what other topics say, at many times the size.
NOT_RECORDED = ("nav_msgs/msg/Path", "visualization_msgs/msg/MarkerArray")


class Publishers:
    def __init__(
        self, loop: Loop, recorder: Recorder | None = None, now: Callable[[], int] = time.time_ns
    ) -> None:
        self._loop, self._recorder, self._now = loop, recorder, now
        self._subscribed: set[Output[Any]] = set()
        loop.every(RECOUNT_PERIOD_NS, self._subscribed.clear)

    def advertise(self, node: Node, port: Output[Any]) -> None:
        """Sets the port's `send` and `wanted`."""
        latched = port.delivery is Delivery.LATCHED
        profile = qos(port.delivery, 1 if latched else port.depth)
        publisher = node.create_publisher(message_class(port.msgtype), port.topic, profile)
        publish, encode = self._loop.executor.sender(publisher), wire.encoder(port)
        port.send = lambda sample: publish(encode(sample))
        if self._recorder and port.msgtype not in NOT_RECORDED:
            tap = self._recorder.tap(port.topic, port.msgtype, latched)
            now = self._now

            def send(sample: object) -> None:
                publish(raw := encode(sample))
                tap(raw, now())

            port.send = send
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

        # A recording should say what the node said, even if nobody listened.
        port.wanted = (lambda: True) if self._recorder and port.topic == "/diagnostics" else wanted

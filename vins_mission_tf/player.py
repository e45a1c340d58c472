"""`bag_player`: plays a recording's input topics, and /clock, for `mission.launch.py bag:=`.

It reads every bag that `replay` reads, ROS 1 included, and needs no rosbag2.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from rclpy.node import Node
from rclpy.utilities import remove_ros_args

from .chains.aircraft import mission_chains
from .errors import InputError, missing_package
from .nodes.loop import Loop
from .nodes.run import run_node
from .nodes.topics import message_class, qos
from .offline.bags import open_bag
from .offline.host import ReplayHost
from .offline.recorder_clock import match_recorder_clock
from .ports import Delivery
from .samples import SECOND
from .settings import Settings
from .wire.cdr import Writer

PERIOD_NS = SECOND // 200
QUEUE_DEPTH = 200
SUBSCRIBER_TIMEOUT_NS = 20 * SECOND
# DDS tells us of a match a moment before it tells the subscriber.
SETTLING_NS = SECOND


class Player:
    def __init__(self, node: Node, settings: Settings, loop: Loop, stack: ExitStack) -> None:
        arguments = remove_ros_args(sys.argv)[1:]
        if len(arguments) != 1:
            raise InputError("expected one argument, the bag")
        self._node, self._loop = node, loop
        try:
            self._recording = recording = stack.enter_context(open_bag(Path(arguments[0])))
            match_recorder_clock(recording, settings)
        except ModuleNotFoundError as error:
            raise InputError(f"this bag needs {missing_package(error)}") from None
        host = ReplayHost(mission_chains(settings))
        self._reader_names = {"cloud_node", *(chain.name for chain in host.chains)}
        cloud = {settings.resolve(settings.cloud.topic)} & recording.topics.keys()
        self._publishers = {
            topic: node.create_publisher(
                message_class(recording.topics[topic]), topic, qos(Delivery.RELIABLE, QUEUE_DEPTH)
            )
            for topic in [*host.receivers(recording), *cloud]
        }
        self._clock = node.create_publisher(message_class("rosgraph_msgs/msg/Clock"), "/clock", 10)
        steps = self._play()
        loop.every(PERIOD_NS, lambda: next(steps, None))

    def _set_clock(self, now: int) -> None:
        self._clock.publish(Writer().put("iI", *divmod(now, SECOND)).bytes())

    def _has_reader(self, topic: str) -> bool:
        """One of our nodes must be among the subscribers: rviz2 or a recorder may come first."""
        publisher = self._publishers[topic]
        readers = self._node.get_subscriptions_info_by_topic(publisher.topic_name)
        ours = any(reader.node_name in self._reader_names for reader in readers)
        return bool(ours and publisher.get_subscription_count())

    def _play(self) -> Iterator[None]:
        """Publishes each message at its time. Yields to the loop while it waits."""
        start = self._recording.start
        give_up = time.monotonic_ns() + SUBSCRIBER_TIMEOUT_NS
        while time.monotonic_ns() < give_up and not all(
            self._has_reader(topic) for topic in self._publishers
        ):
            self._set_clock(start)
            yield
        offset = start - time.monotonic_ns() - SETTLING_NS
        clock = 0
        for topic, receipt, raw in self._recording.messages(self._publishers):
            while receipt > clock:
                yield
                clock = time.monotonic_ns() + offset
                self._set_clock(max(clock, start))
            self._publishers[topic].publish(raw)
        for remark in self._recording.remarks:
            self._node.get_logger().warning(remark)
        # The nodes see the silence, and their last messages leave before we do.
        end = clock + SETTLING_NS
        while (clock := time.monotonic_ns() + offset) < end:
            self._set_clock(clock)
            yield
        self._node.get_logger().info("the recording has ended")
        self._loop.stop()


def main() -> int:
    with ExitStack() as stack:
        return run_node(
            "bag_player", lambda node, settings, loop: Player(node, settings, loop, stack)
        )

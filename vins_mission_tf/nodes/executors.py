"""Two ways to wait for messages and to publish them: rclpy's own, and a cheaper one.

This is the only file that uses rclpy's private handles.
"""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from importlib import import_module
from typing import Any

from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.serialization import serialize_message
from rclpy.subscription import Subscription
from rosgraph_msgs.msg import Clock

from ..ports import INPUT_DEPTH, Delivery
from ..samples import SECOND
from .topics import qos

BINDINGS = "rclpy.impl.implementation_singleton"
MAX_BATCH = 200  # messages; bounds the time that one flooded topic keeps the others waiting
MIN_SLEEP_NS = 150_000  # a wait that returns sooner found its message already there
SELDOM_NS = SECOND // 40  # too short a delay to be taken for a step of a clock
SELF_TEST_TIMEOUT_NS = SECOND
# Given another timeout than last time, rclpy forgets which topics are waiting, and starves them.
SPIN_TIMEOUT_S = 0.004
# IMU samples that may wait for rclpy's executors, which cannot always keep up. DDS drops older
# ones, so that those which are read are fresh, and the pose goes on.
SHEDDING_DEPTH = 5


class Urgency(Enum):
    """When a subscription is read."""

    AT_ONCE = auto()
    BEFORE_OTHERS = auto()
    """It wakes nobody, and is read first whenever another subscription does."""
    SELDOM = auto()
    """The same, but at most once in `SELDOM_NS`: even a look at an empty queue costs time."""


class StockExecutor:
    """rclpy's public API only. It reads every subscription at once, in turn."""

    inertial_depth = SHEDDING_DEPTH

    def __init__(self, nodes: Sequence[Node], before_waiting: Callable[[], None]) -> None:
        self._executor, self._before_waiting = self._make_executor(), before_waiting
        for node in nodes:
            self._executor.add_node(node)

    def _make_executor(self) -> Any:
        try:
            from rclpy.experimental import EventsExecutor
        except ImportError:
            return SingleThreadedExecutor()
        return EventsExecutor()

    def remove_node(self, node: Node) -> None:
        self._executor.remove_node(node)

    def sender(self, publisher: Publisher) -> Callable[[bytes], None]:
        send: Callable[[bytes], None] = publisher.publish
        return send

    def subscriber_counter(self, publisher: Publisher) -> Callable[[], int]:
        count: Callable[[], int] = publisher.get_subscription_count
        return count

    def publisher_counter(self, node: Node, full_topic: str) -> Callable[[], int]:
        return partial(node.count_publishers, full_topic)

    def watch(self, subscriptions: Mapping[Subscription, Urgency]) -> None:
        """Takes all subscriptions, whenever one of them or its urgency has changed."""

    def read_until(self, deadline_ns: int, slack_ns: int) -> None:
        """Returns after the first message past the deadline, or a little later without one."""
        while True:
            self._before_waiting()
            self._executor.spin_once(SPIN_TIMEOUT_S)
            if time.monotonic_ns() >= deadline_ns:
                return

    def poll_services(self) -> None:
        """Answers waiting requests, if `read_until` does not."""

    def poll_events(self) -> None:
        """Handles QoS events, if `read_until` does not."""


class FastExecutor(StockExecutor):
    """Reuses one wait set, where rclpy builds a new one for each message.

    Each entity in a wait set costs time on every message, so this one holds only the urgent
    subscriptions. Services, clients and QoS events are polled. Timers are not supported.
    """

    inertial_depth = INPUT_DEPTH

    def __init__(self, nodes: Sequence[Node], before_waiting: Callable[[], None]) -> None:
        """Raises if this rclpy's handles do not work as those of Humble and Jazzy do."""
        super().__init__(nodes, before_waiting)
        self._make_wait_set = import_module(BINDINGS).rclpy_implementation.WaitSet
        self._self_test(nodes[0])

    def _make_executor(self) -> Any:
        return SingleThreadedExecutor()

    def _self_test(self, node: Node) -> None:
        """Sends one message to ourselves, through every handle that this class uses."""
        topic = node.resolve_topic_name(f"~/_self_test_{os.getpid()}")
        sent: bytes = serialize_message(Clock())
        heard: list[bytes] = []
        profile = qos(Delivery.LATCHED, depth=1)
        publisher = node.create_publisher(Clock, topic, profile)
        subscription = node.create_subscription(
            Clock, topic, lambda raw: heard.append(raw), profile, raw=True
        )
        try:
            self.watch({subscription: Urgency.AT_ONCE})
            self.sender(publisher)(sent)
            give_up = time.monotonic_ns() + SELF_TEST_TIMEOUT_NS
            while not heard and time.monotonic_ns() < give_up:
                self.read_until(0, SECOND // 100)
            if not (heard and heard[0].startswith(sent)):
                raise RuntimeError("a test message did not come back")
            int(self.subscriber_counter(publisher)() + self.publisher_counter(node, topic)())
            self.poll_services()
            self.poll_events()
        finally:
            node.destroy_subscription(subscription)
            node.destroy_publisher(publisher)
        self.watch({})

    def sender(self, publisher: Publisher) -> Callable[[bytes], None]:
        send: Callable[[bytes], None] = publisher.handle.publish_raw
        return send

    def subscriber_counter(self, publisher: Publisher) -> Callable[[], int]:
        count: Callable[[], int] = publisher.handle.get_subscription_count
        return count

    def publisher_counter(self, node: Node, full_topic: str) -> Callable[[], int]:
        return partial(node.handle.get_count_publishers, full_topic)

    def watch(self, subscriptions: Mapping[Subscription, Urgency]) -> None:
        def having(urgency: Urgency) -> list[Subscription]:
            return [each for each, its in subscriptions.items() if its is urgency]

        urgent = having(Urgency.AT_ONCE)
        self._handles = [each.handle for each in urgent]
        self._urgent = [(each.handle.pointer, _reader(each)) for each in urgent]
        self._deferred = list(map(_reader, having(Urgency.BEFORE_OTHERS)))
        self._with_seldom = self._deferred + list(map(_reader, having(Urgency.SELDOM)))
        self._seldom_due_ns = 0
        context = self._executor.context.handle
        self._wait_set = self._make_wait_set(len(urgent), 0, 0, 0, 0, 0, context)

    def read_until(self, deadline_ns: int, slack_ns: int) -> None:
        wait_set, handles, clock = self._wait_set, self._handles, time.monotonic_ns
        ready: Sequence[int] = ()
        while True:
            self._before_waiting()
            start = clock()
            timeout_ns = max(deadline_ns - start, 0) + slack_ns
            if handles:
                wait_set.clear_entities()
                for handle in handles:
                    wait_set.add_subscription(handle)
                wait_set.wait(timeout_ns)
                ready = wait_set.get_ready_entities("subscription")
            else:
                time.sleep(timeout_ns / SECOND)
            woken, deferred = clock(), self._deferred
            if woken >= self._seldom_due_ns:
                self._seldom_due_ns, deferred = woken + SELDOM_NS, self._with_seldom
            for read in deferred:
                read(MAX_BATCH)
            # A process that had time to sleep has no backlog, so it need not look for one.
            batch = 1 if woken - start > MIN_SLEEP_NS else MAX_BATCH
            for pointer, read in self._urgent:
                if pointer in ready:
                    read(batch)
            if woken >= deadline_ns:
                return

    def poll_services(self) -> None:
        for node in self._executor.get_nodes():
            for service in node.services:
                for _ in range(MAX_BATCH):
                    request, header = service.handle.service_take_request(service.srv_type.Request)
                    if header is None:
                        break
                    response = service.callback(request, service.srv_type.Response())
                    service.send_response(response, header)
            for client in node.clients:
                while client._pending_requests:
                    header, response = client.handle.take_response(client.srv_type.Response)
                    if header is None:
                        break
                    with suppress(KeyError):  # The caller has given up.
                        future = client.get_pending_request(header.request_id.sequence_number)
                        future.set_result(response)

    def poll_events(self) -> None:
        """One pass of the stock executor, over all that is ready now."""
        with suppress(TimeoutException):
            while True:
                task, _, _ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
                task()
                task.result()


def _reader(subscription: Any) -> Callable[[int], None]:
    take, callback = subscription.handle.take_message, subscription.callback
    msg_type, raw = subscription.msg_type, subscription.raw

    def read(batch: int) -> None:
        while batch and (taken := take(msg_type, raw)) is not None:
            callback(taken[0])
            batch -= 1

    return read

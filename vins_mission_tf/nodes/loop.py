"""A wait set that is built once, in place of `rclpy.spin`, which rebuilds one for each message.

This is the only file that uses rclpy's private handles. It runs subscriptions, services and the
jobs given to `every`; our nodes have no other entities.
"""

import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.subscription import Subscription

SERVICE_PERIOD = 100_000_000
# Bounds the time that one flooded topic can keep the others waiting.
MAX_BATCH = 200
MIN_SLEEP = 150_000


def raw_publish(publisher: Publisher) -> Callable[[bytes], None]:
    publish: Callable[[bytes], None] = publisher.handle.publish_raw
    return publish


def subscriber_count(publisher: Publisher) -> Callable[[], Any]:
    count: Callable[[], int] = publisher.handle.get_subscription_count
    return count


def has_publisher(node: Node, full_topic: str) -> bool:
    """Without the checks of the name that `Node.count_publishers` repeats on each call."""
    return bool(node.handle.get_count_publishers(full_topic))


@dataclass
class _Job:
    period: int
    run: Callable[[], object]
    due: int = 0


class Loop:
    """Runs a node until SIGINT or SIGTERM. Periods are nanoseconds of the steady clock."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._jobs = [_Job(SERVICE_PERIOD, self._serve)]
        self._can_wait: dict[Subscription, Callable[[], bool]] = {}
        self._known: list[tuple[Subscription, bool]] | None = None
        self._chores: list[Callable[[], None]] = []
        self._running = True
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.stop())

    def every(self, period: int, run: Callable[[], object]) -> None:
        self._jobs.append(_Job(period, run))

    def defer(self, subscription: Subscription, can_wait: Callable[[], bool]) -> None:
        """While it can wait, a subscription wakes nobody: it is read first when another does."""
        self._can_wait[subscription] = can_wait

    def before_waiting(self, run: Callable[[], None]) -> None:
        self._chores.append(run)

    def stop(self) -> None:
        self._running = False

    def run(self) -> None:
        while self._running:
            self._read_until(self._run_due_jobs())

    def _run_due_jobs(self) -> int:
        now = time.monotonic_ns()
        for job in self._jobs:
            if now >= job.due:
                # On a common grid, so that jobs share their wake-ups.
                job.due = now - now % job.period + job.period
                job.run()
        return min(job.due for job in self._jobs)

    def _read_until(self, deadline: int) -> None:
        subscriptions = [(s, self._can_wait.get(s, bool)()) for s in self._node.subscriptions]
        if subscriptions != self._known:
            self._known = subscriptions
            waking = [s for s, waits in subscriptions if not waits]
            self._handles = [s.handle for s in waking]
            self._readers = {s.handle.pointer: _reader(s) for s in waking}
            self._deferred_readers = [_reader(s) for s, waits in subscriptions if waits]
            self._wait_set = _rclpy.WaitSet(len(waking), 0, 0, 0, 0, 0, self._node.context.handle)
        wait_set, clock = self._wait_set, time.monotonic_ns
        while True:
            for chore in self._chores:
                chore()
            start, ready = clock(), set()
            remaining = max(deadline - start, 0)
            if self._handles:
                wait_set.clear_entities()
                for handle in self._handles:
                    wait_set.add_subscription(handle)
                wait_set.wait(remaining)
                ready = wait_set.get_ready_entities("subscription")
            else:
                time.sleep(remaining / 1e9)
            slept = clock() - start > MIN_SLEEP
            for read in self._deferred_readers:
                read(MAX_BATCH)
            # A node that had time to sleep has no backlog, so it need not look for one.
            batch = 1 if slept else MAX_BATCH
            for pointer, read in self._readers.items():
                if pointer in ready:
                    read(batch)
            if clock() >= deadline:
                return

    def _serve(self) -> None:
        """Services are polled, because each entity in a wait set costs time on every message."""
        for service in self._node.services:
            request, header = service.handle.service_take_request(service.srv_type.Request)
            if header is not None:
                response = service.callback(request, service.srv_type.Response())
                service.send_response(response, header)


def _reader(subscription: Subscription) -> Callable[[int], None]:
    take, callback = subscription.handle.take_message, subscription.callback
    msg_type, raw = subscription.msg_type, subscription.raw

    def read(batch: int) -> None:
        for _ in range(batch):
            taken = take(msg_type, raw)
            if taken is None:
                return
            callback(taken[0])

    return read

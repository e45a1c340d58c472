"""The one thread of a process: it reads messages, and runs periodic jobs between them."""

import signal
import time
from collections.abc import Callable
from dataclasses import dataclass

from rclpy.node import Node
from rclpy.subscription import Subscription

from ..samples import SECOND
from .executors import FastExecutor, StockExecutor, Urgency

SERVICE_PERIOD_NS = SECOND // 5  # a poll of three nodes' services takes 0.25 ms
EVENT_PERIOD_NS = 2 * SECOND  # a poll of their QoS events takes 1.5 ms
JOB_BUDGET_NS = 200_000  # once jobs have run for this long, waiting messages go first
# A job may be late by this share of its period, so that it needs no wake-up of its own.
JOB_SLACK = 0.1


@dataclass
class _Job:
    period_ns: int
    run: Callable[[], object]
    due_ns: int = 0


class Loop:
    """Runs nodes until SIGINT or SIGTERM. Periods are on the steady clock."""

    def __init__(self, *nodes: Node) -> None:
        self.nodes = list(nodes)
        self._jobs: list[_Job] = []
        self._chores: list[Callable[[], None]] = []
        self._last_jobs: list[Callable[[], None]] = []
        self._urgencies: dict[Subscription, Callable[[], Urgency]] = {}
        self._watched: dict[Subscription, Urgency] = {}
        self._running = True
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.stop())

        self.executor: StockExecutor
        try:
            self.executor = FastExecutor(nodes, self._do_chores)
        except Exception as error:
            self.executor = StockExecutor(nodes, self._do_chores)
            nodes[0].get_logger().warning(
                "running on rclpy's stock executor, at several times the CPU cost: "
                f"this rclpy's private handles have changed ({error!r})"
            )
        self.every(SERVICE_PERIOD_NS, self.executor.poll_services)
        self.every(EVENT_PERIOD_NS, self.executor.poll_events)

    def every(self, period_ns: int, run: Callable[[], object]) -> None:
        self._jobs.append(_Job(period_ns, run))

    def cancel(self, run: Callable[[], object]) -> None:
        self._jobs = [job for job in self._jobs if job.run != run]

    def set_urgency(self, subscription: Subscription, urgency: Callable[[], Urgency]) -> None:
        """Without this, a subscription is read at once."""
        self._urgencies[subscription] = urgency

    def before_waiting(self, run: Callable[[], None]) -> None:
        self._chores.append(run)

    def when_stopped(self, run: Callable[[], None]) -> None:
        """Runs after SIGINT or SIGTERM, and not after a crash."""
        self._last_jobs.append(run)

    def destroy_node(self, node: Node) -> None:
        self.nodes.remove(node)
        self.executor.remove_node(node)
        node.destroy_node()

    def destroy_nodes(self) -> None:
        for node in list(self.nodes):
            self.destroy_node(node)

    def stop(self) -> None:
        self._running = False

    def run(self) -> None:
        while self._running:
            self._run_due_jobs()
            self._watch_subscriptions()
            job = min(self._jobs, key=lambda job: job.due_ns)
            overdue = job.due_ns <= time.monotonic_ns()
            slack_ns = 0 if overdue else int(JOB_SLACK * min(j.period_ns for j in self._jobs))
            self.executor.read_until(job.due_ns, slack_ns)
        self._do_chores()
        for run in self._last_jobs:
            run()

    def _run_due_jobs(self) -> None:
        """The longest overdue goes first, so that no job can starve another."""
        self._do_chores()
        now = time.monotonic_ns()
        for job in sorted(self._jobs, key=lambda job: job.due_ns):
            if job.due_ns > now:
                return
            # On a common grid, so that jobs share their wake-ups.
            job.due_ns = now - now % job.period_ns + job.period_ns
            job.run()
            if time.monotonic_ns() - now > JOB_BUDGET_NS:
                return

    def _do_chores(self) -> None:
        for chore in self._chores:
            chore()

    def _watch_subscriptions(self) -> None:
        urgencies = self._urgencies
        present = {
            each: urgencies[each]() if each in urgencies else Urgency.AT_ONCE
            for node in self.nodes
            for each in node.subscriptions
        }
        if present != self._watched:
            self._watched = present
            self.executor.watch(present)

"""Collects what the report plots beyond the CSV files, such as rates, latency and yaw."""

import math
from collections import defaultdict

import numpy as np

from ...chains.alignment import AlignmentChain
from ...chains.chain import Every
from ...ports import StampedInput
from ...samples import SECOND, Odometry
from ..envelope import MAX_STEP_S, Envelope
from ..host import ReplayHost

BLOCK_ROWS = 4096


class _Series:
    """Values over time. Its line breaks at a hole that is longer than `max_step_s`."""

    def __init__(self, max_step_s: float = 1.5) -> None:
        self._max_step_s = max_step_s
        self._envelope = Envelope(["value"])
        self._rows: list[tuple[float, float]] = []

    def add(self, now: int, value: float) -> None:
        self._rows.append((now / SECOND, value))
        if len(self._rows) >= BLOCK_ROWS:
            self.envelope()

    def envelope(self) -> Envelope:
        if self._rows:
            rows, self._rows = np.array(self._rows), []
            self._envelope.extend(rows[:, 0], rows[:, 1:], self._max_step_s)
        return self._envelope


class Observer:
    """The dictionaries hold series by name, with one value a second."""

    def __init__(self, host: ReplayHost) -> None:
        self.rate: dict[str, _Series] = defaultdict(_Series)
        self.latency: dict[str, _Series] = defaultdict(_Series)
        self.agreement: dict[str, _Series] = defaultdict(_Series)
        self.ratio: dict[str, _Series] = defaultdict(_Series)
        self._ratios: list[float] = []
        self._ports = list({port.topic: port for port in host.inputs}.values())
        self._counts = dict.fromkeys(self._ports, 0)
        self._seen = dict.fromkeys(self._ports, 0)
        self._worst: dict[str, int] = {}
        self._aligners = [chain for chain in host.chains if isinstance(chain, AlignmentChain)]
        self._timer, self._then = Every(SECOND), 0
        host.each_tick.append(self._tick)
        self.yaw = _Series(MAX_STEP_S)
        self.frame_counts: list[tuple[float, int]] = []
        """The time in seconds and the value of each `mission/frame_count`."""
        resolve = host.chains[0].settings.resolve
        for port in host.outputs:
            if port.topic == resolve("mission/odometry"):
                host.listen(port, self._on_odometry)
            elif port.topic == resolve("mission/frame_count"):
                host.listen(port, lambda n: self.frame_counts.append((host.now / SECOND, n)))

    def _on_odometry(self, odometry: Odometry) -> None:
        self.yaw.add(odometry.stamp, math.degrees(odometry.pose.R.yaw()))

    def _tick(self, now: int) -> None:
        for port in self._ports:
            if isinstance(port, StampedInput) and port.accepted != self._seen[port]:
                self._seen[port] = port.accepted
                latency = port.clock.delay
                self._worst[port.topic] = max(latency, self._worst.get(port.topic, latency))
        self._ratios += [
            r for c in self._aligners if (e := c.evidence()) for r in e.ratios.values()
        ]
        if not self._timer.due(now):
            return
        if self._ratios:
            self.ratio["ratio"].add(now, max(self._ratios))
            self._ratios = []
        for port, count in self._counts.items():
            if port.accepted and now - self._then > SECOND // 2:
                self.rate[port.topic].add(
                    now, (port.accepted - count) * SECOND / (now - self._then)
                )
            self._counts[port] = port.accepted
        for topic, latency in self._worst.items():
            self.latency[topic].add(now, latency / 1e6)
        for chain in self._aligners:
            for name, degrees in chain.attitude_agreement().items():
                self.agreement[name].add(now, degrees)
        self._then, self._worst = now, {}

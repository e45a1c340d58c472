"""Collects what the report plots beyond the CSV files: the links, and each alarm's evidence."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

from ...chains.chain import TICK, Every
from ...chains.verdict import Evidence
from ...events import Event
from ...ports import StampedInput
from ...samples import SECOND, Odometry
from ..envelope import Envelope
from ..host import ReplayHost
from ..watch import ALARMS, Watch

MAX_ALARMS = 5
BEFORE_ALARM_NS, AFTER_ALARM_NS = 6 * SECOND, 2 * SECOND

Lines = dict[str, Envelope]


def _each_second() -> Lines:
    return defaultdict(lambda: Envelope(["value"], max_step_s=1.5))


@dataclass
class Alarm:
    event: Event
    evidence: list[Evidence]


@dataclass
class _Link:
    """One input: its count at the last second and tick, and the worst of this second."""

    port: StampedInput[Any]
    counted: int = 0
    seen: int = 0
    receipt: int = 0
    delay: int | None = None
    hole: int = 0

    def tick(self) -> None:
        port = self.port
        if port.accepted != self.seen:
            delay = port.clock.delay
            self.delay = delay if self.delay is None else max(delay, self.delay)
            # Several messages may have come since the last tick.
            later = min(round((port.accepted - self.seen - 1) * port.period), TICK)
            self.hole = max(self.hole, port.receipt - (self.receipt or port.receipt) - later)
            self.seen, self.receipt = port.accepted, port.receipt


class Observer:
    """The dictionaries hold lines by name, with one value a second."""

    def __init__(self, host: ReplayHost, watch: Watch | None) -> None:
        self._host, self.watch = host, watch
        self.rate, self.delay, self.holes = _each_second(), _each_second(), _each_second()
        self.agreement, self.ratios = _each_second(), _each_second()
        self.yaw = Envelope(["yaw"])
        self.alarms: list[Alarm] = []
        self.frame_counts: list[tuple[float, int]] = []
        """The time in seconds and the value of each `mission/frame_count`."""
        ports = {port.topic: port for port in host.inputs if isinstance(port, StampedInput)}
        self._links = [_Link(port) for port in ports.values()]
        self._recent: deque[Evidence] = deque(maxlen=BEFORE_ALARM_NS // TICK)
        self._worst_ratios: dict[str, float] = {}
        self._timer, self._then, self._events_seen = Every(SECOND), 0, 0
        host.each_tick.append(self._tick)
        resolve = host.chains[0].settings.resolve
        for port in host.outputs:
            if port.topic == resolve("mission/odometry"):
                host.listen(port, self._on_odometry)
            elif port.topic == resolve("mission/frame_count"):
                host.listen(port, lambda n: self.frame_counts.append((host.now / SECOND, n)))

    def _on_odometry(self, odometry: Odometry) -> None:
        self.yaw.add(odometry.stamp / SECOND, math.degrees(odometry.pose.R.yaw()))

    def _tick(self, now: int) -> None:
        for link in self._links:
            link.tick()
        if self.watch:
            self._keep_evidence(self.watch.chain.evidence(), now)
        if self._timer.due(now):
            self._end_second(now)

    def _keep_evidence(self, evidence: Evidence | None, now: int) -> None:
        last = self.alarms[-1] if self.alarms else None
        open_alarm = last if last and now - last.event.stamp < AFTER_ALARM_NS else None
        if evidence and not (self._recent and evidence.stamp == self._recent[-1].stamp):
            self._recent.append(evidence)
            if open_alarm:
                open_alarm.evidence.append(evidence)
            for witness, ratio in evidence.ratios.items():
                self._worst_ratios[witness] = max(ratio, self._worst_ratios.get(witness, 0.0))
        events = self._host.events[self._events_seen :]
        self._events_seen += len(events)
        event = next((event for event in events if event.kind in ALARMS), None)
        if event and not open_alarm and len(self.alarms) < MAX_ALARMS:
            before = [e for e in self._recent if abs(event.stamp - e.stamp) < BEFORE_ALARM_NS]
            self.alarms.append(Alarm(event, before))

    def _end_second(self, now: int) -> None:
        t, elapsed = now / SECOND, (now - self._then) / SECOND
        for link in self._links:
            topic = link.port.topic
            if link.seen and elapsed > 0.5:
                self.rate[topic].add(t, (link.seen - link.counted) / elapsed)
                self.holes[topic].add(t, max(link.hole, now - link.receipt) / SECOND)
            if link.delay is not None:
                self.delay[topic].add(t, link.delay / 1e6)
            link.counted, link.delay, link.hole = link.seen, None, 0
        for witness, ratio in self._worst_ratios.items():
            self.ratios[witness].add(t, ratio)
        for name, degrees in (self.watch.chain.attitude_agreement() if self.watch else {}).items():
            self.agreement[name].add(t, degrees)
        self._then, self._worst_ratios = now, {}

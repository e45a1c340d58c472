"""The state of each IMU's link, and what it costs: the runaway that the monitor would miss."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...chains.sensing import ImuFrontEnd
from ...samples import SECOND
from ..bound import worst
from .findings import Finding, Kind

# A monitor that would pass the usual runaway, in m/s², is nearly blind.
BLIND_RUNAWAY = 2.0
# A flaw below these is not worth naming.
NOTABLE_LOSS = 0.01
NOTABLE_BURST_S = 0.1
NOTABLE_VIBRATION = 1.0  # m/s²
BURST_STEP_NS = SECOND // 100  # in which delays are counted


class ImuLink(NamedTuple):
    """The field names are the keys of `check --json`."""

    topic: str
    rate_hz: float
    lost: float
    """The part of the time that lies in holes."""
    longest_hole_s: float
    burst_s: float
    """How much later than the quickest sample the late ones arrive."""
    vibration: float
    """The noise of one sample, in m/s²."""
    clipped: int
    clock_steps: int

    def flaws(self) -> Iterator[tuple[str, str]]:
        """Each with its remedy."""
        if self.lost > NOTABLE_LOSS:
            holes = f"{self.lost:.0%} lost in holes of up to {self.longest_hole_s:.2f} s"
            yield holes, "use a faster link, or send less over it"
        if self.burst_s > NOTABLE_BURST_S:
            yield f"bursts up to {self.burst_s:.2f} s late", "use a wired link, without buffering"
        if self.vibration > NOTABLE_VIBRATION:
            yield f"{self.vibration:.1f} m/s² of vibration", "balance the propellers, damp the IMU"
        if self.clipped:
            yield f"{self.clipped} clipped samples", "raise the IMU's range"
        if self.clock_steps:
            yield f"{self.clock_steps} clock steps", "synchronise the clocks before you start"

    def describe(self) -> str:
        flaws = ", ".join(flaw for flaw, _ in self.flaws()) or "no flaw seen"
        return f"{self.topic} at {self.rate_hz:.0f} Hz: {flaws}"


class ImuWatch:
    """Counts what the nodes' own front end makes of one IMU."""

    def __init__(self, imu: ImuFrontEnd) -> None:
        self._imu = imu
        self._stamp = self._gaps = self._clipped = self._clock_steps = 0
        self._first = self._least_delay_ns = self._lost_ns = self._longest_hole_ns = 0
        self._last_step = imu.input.clock.last_step
        self._bursts: Counter[float] = Counter()
        self._vibration: Counter[float] = Counter()

    def after_message(self, raw: bytes, now: int) -> None:
        port = self._imu.input
        clock = port.clock
        if (stamp := clock.stamp) == self._stamp:
            return
        if port.gaps > self._gaps:
            self._gaps, hole = port.gaps, stamp - self._stamp
            self._lost_ns, self._longest_hole_ns = (
                self._lost_ns + hole,
                max(self._longest_hole_ns, hole),
            )
        if clock.last_step is not self._last_step:
            self._clock_steps, self._last_step = self._clock_steps + 1, clock.last_step
            self._least_delay_ns = clock.delay
        if clock.delay < self._least_delay_ns or not self._stamp:
            self._least_delay_ns = clock.delay
        self._first, self._stamp = self._first or stamp, stamp
        self._clipped += self._imu.clipped_stamp == stamp
        self._bursts[(clock.delay - self._least_delay_ns) // BURST_STEP_NS] += 1

    def tick(self, now: int) -> None:
        if period := self._imu.input.period:
            self._vibration[round(self._imu.vibration / math.sqrt(period / SECOND), 2)] += 1

    def link(self) -> ImuLink | None:
        if not (self._vibration and (total_ns := self._stamp - self._first)):
            return None
        return ImuLink(
            self._imu.input.topic,
            round(self._imu.input.accepted * SECOND / total_ns, 1),
            round(self._lost_ns / total_ns, 3),
            round(self._longest_hole_ns / SECOND, 3),
            worst(self._bursts) * BURST_STEP_NS / SECOND,
            worst(self._vibration),
            self._clipped,
            self._clock_steps,
        )


def blind_monitor(smallest_runaway: float | None, links: Sequence[ImuLink]) -> Finding | None:
    """As in the nodes, a rig that has no IMU at all is the user's own choice."""
    if not links or smallest_runaway is None or smallest_runaway <= BLIND_RUNAWAY:
        return None
    causes = "; ".join(link.describe() for link in links)
    detail = f"a runaway under {smallest_runaway:.1f} m/s² would pass the monitor. {causes}"
    remedies = dict.fromkeys(remedy for link in links for _, remedy in link.flaws())
    return Finding(Kind.IMU_LINK, detail, "; ".join(remedies) or "stream the IMU at a higher rate")

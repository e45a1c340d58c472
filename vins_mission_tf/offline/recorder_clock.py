"""Receipt times are on the recording computer's clock, which may be off, slow or stepping."""

import math
import struct
from array import array
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from ..errors import MessageError
from ..geometry.vector import add_scaled, sub
from ..samples import SECOND, Attitude, Imu, Odometry, nanoseconds
from ..settings import Rig, Settings
from .bags import Recording
from .peek import first_samples

CLOCK_TOPIC, CLOCK = "/clock", struct.Struct("<4xiI")
# No link delays every message of the autopilot by this much.
MAX_LINK_DELAY_NS = SECOND // 4
# Receipt times that stay this near to /clock are on it already.
SAME_CLOCK_NS = SECOND // 50
MIN_SPEED = 0.2  # m/s; slower motion cannot show that no time has passed


def match_recorder_clock(recording: Recording, settings: Settings) -> None:
    """Puts the receipt times on the sensors' clock. Otherwise every pose would look late."""

    def least_delay(topic: str, kind: type[Any], clock: Callable[[int], int] = int) -> int | None:
        samples = first_samples(recording, settings.resolve(topic), kind)
        return min((clock(now) - sample.stamp for sample, now in samples), default=None)

    if simulated := _simulators_clock(recording):
        topic, kind = (
            (settings.vins.topic, Odometry)
            if settings.vins.topic
            else (settings.attitude.topic, Attitude)
        )
        by_wall, by_clock = (least_delay(topic, kind, clock) or 0 for clock in (int, simulated))
        # A /clock may also be left over from another program, and not be the stamps' own.
        if abs(by_clock) < abs(by_wall) + SECOND:
            recording.retime(simulated, f"the times are those of {CLOCK_TOPIC}, not the recorder's")
            return
    if settings.autopilot.stamps == "receipt":
        return
    autopilot = (
        least_delay(settings.attitude.topic, Attitude),
        least_delay(settings.flight_imu.topic, Imu),
    )
    offset = min((delay for delay in autopilot if delay is not None), key=abs, default=0)
    if abs(offset) <= MAX_LINK_DELAY_NS:
        return
    if (delay := least_delay(settings.vins.topic, Odometry)) is not None:
        age = delay - nanoseconds(Rig.from_settings(settings).time_offset)
        # Otherwise it is the autopilot's clock that is off, and the chains will say so.
        if abs(age - offset) < abs(age):
            remark = f"the recorder's clock is {offset / SECOND:+.2f} s off the sensors'; corrected"
            recording.retime(lambda receipt: receipt - offset, remark)


def _simulators_clock(recording: Recording) -> Callable[[int], int] | None:
    """From a receipt time to the time on /clock. None if that would change nothing."""
    walls, times = array("q"), array("q")
    for _, receipt, raw in recording.messages([CLOCK_TOPIC]):
        if len(raw) >= CLOCK.size and (not walls or receipt > walls[-1]):
            seconds, rest = CLOCK.unpack_from(raw)
            walls.append(receipt)
            times.append(seconds * SECOND + rest)
    if all(abs(wall - time) < SAME_CLOCK_NS for wall, time in zip(walls, times, strict=True)):
        return None

    def on_clock(receipt: int) -> int:
        after = bisect_right(walls, receipt)
        if not 0 < after < len(walls):
            return times[max(after - 1, 0)]
        part = (receipt - walls[after - 1]) / (walls[after] - walls[after - 1])
        return times[after - 1] + round(part * max(times[after] - times[after - 1], 0))

    return on_clock


class StepFinder:
    """Tells a step of the clock from a hole in every topic: across a step, nothing moves."""

    def __init__(self, decode: Callable[[bytes], Odometry]) -> None:
        self._decode = decode
        self._last: deque[bytes] = deque(maxlen=2)

    def remember(self, raw: bytes, now: int) -> None:
        self._last.append(raw)

    def step(self, leap: int, ahead: Sequence[bytes]) -> int:
        """Its size, or 0. `leap` is that of the receipt times, and `ahead` the next odometry."""
        poses: list[Odometry] = []
        for raw in (*self._last, *ahead):
            with suppress(MessageError, struct.error, IndexError):
                poses.append(self._decode(raw))
        # Poses that were on their way still have the old clock's stamps.
        for (a, b), (_, c) in pairwise(pairwise(poses)):
            period, move = b.stamp - a.stamp, sub(b.pose.p, a.pose.p)
            step, length = c.stamp - b.stamp - period, math.hypot(*move)
            if abs(step - leap) < min(MAX_LINK_DELAY_NS, leap / 2) and period > 0:
                miss = math.dist(c.pose.p, add_scaled(b.pose.p, move, 1.0))
                return step if length > max(MIN_SPEED * period / SECOND, 2 * miss) else 0
        return 0

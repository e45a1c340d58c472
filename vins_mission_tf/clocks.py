"""Finds steps in clocks and takes them out, so that a chain sees time run steadily.

Steady time is the computer's time as it would read had it never stepped. A step in a topic's stamps
that its receipt times do not share is that topic's clock. A step in the receipt times is the
computer's, which each topic follows sooner or later.
"""

from collections.abc import Callable
from typing import NamedTuple

from .errors import MessageError
from .samples import SECOND

# Smaller irregularities are a link's jitter, or messages that overtook each other.
MIN_STEP = SECOND // 20
# A longer leap of the computer's time is taken for a step, and not for a pause of our process.
MAX_PAUSE = 10 * SECOND
# A link may hold messages back for this long without losing any.
MAX_BURST = SECOND // 4


class ClockStep(NamedTuple):
    """By how much a clock stepped, and at which steady time."""

    size: int
    time: int


class ComputerClock:
    def __init__(self) -> None:
        self.offset = 0
        """Added to the computer's time, it gives steady time."""
        self.last_step: ClockStep | None = None
        self.monotonic: Callable[[], int] | None = None
        """A clock that never steps, where the host has one."""
        self._now = self._skew = 0

    def steady(self, now: int) -> int:
        step = leap = now - self._now
        if self.monotonic:
            # The two clocks are slewed alike, so only a step changes their difference. A caller
            # that is slow to hand us `now` lowers it too, but cannot turn the time back.
            step = now - self.monotonic() - self._skew
            if step > 0 or leap <= -MIN_STEP or not self._now:
                self._skew += step
        if self._now and (leap <= -MIN_STEP or step > (MIN_STEP if self.monotonic else MAX_PAUSE)):
            self.offset -= step
            self.last_step = ClockStep(step, now + self.offset)
        self._now = now
        return now + self.offset


class TopicClock:
    """Turns one topic's stamps into steady time, in which they rise."""

    def __init__(self, computer: ComputerClock) -> None:
        self.computer = computer
        self.stamp = self.delay = self.offset = 0
        """Of the last good message: its steady stamp, its age on arrival, and what was added."""
        self.last_step: ClockStep | None = None
        """The last step that the computer's clock did not share."""
        self._earliest = -MIN_STEP
        self._stray: tuple[int, int] | None = None

    def steady(self, stamp: int, now: int, period: float) -> int:
        """Raises MessageError for a stamp that is wrong, or a step that is not confirmed yet."""
        if not stamp:
            raise MessageError("stamps are zero")
        now = self.computer.steady(now)
        if self.offset != self.computer.offset:
            self._rejoin_computer(stamp, now, period)
        step = stamp + self.offset - self.stamp
        # No message arrives before it is stamped, so such a leap is not a gap.
        from_the_future = now - stamp - self.offset < self._earliest and step > period + MIN_STEP
        if self.stamp and (step <= 0 or from_the_future):
            self._take_out_step(stamp, now, period)
        self.stamp, self._stray = stamp + self.offset, None
        self.delay = now - self.stamp
        if self.delay - MIN_STEP < self._earliest:
            self._earliest = self.delay - MIN_STEP
        return self.stamp

    def resume(self, offset: int, delay: int) -> None:
        """Before any message: an earlier process took this step out. It stays if it still fits."""
        self.offset, self.delay = offset, delay

    def _expected_stamp(self, receipt: int, period: float) -> int:
        """One period after the last; or, after a silence, the usual delay before the receipt."""
        silence = receipt - self.stamp - self.delay
        return self.stamp + (silence if silence > period + MAX_BURST else round(period))

    def _rejoin_computer(self, stamp: int, now: int, period: float) -> None:
        """Takes on the computer's offset once the topic's stamps have followed its step."""
        expected = (self._expected_stamp(now, period) if self.stamp else now - self.delay) - stamp
        if not (self.stamp or self.delay) or abs(self.computer.offset - expected) < abs(
            self.offset - expected
        ):
            self.offset = self.computer.offset

    def _take_out_step(self, stamp: int, now: int, period: float) -> None:
        """Two messages in a row that agree with each other confirm a step."""
        if self._stray and 0 < stamp - self._stray[0] <= now - self._stray[1] + MAX_BURST:
            first_stamp, first_receipt = self._stray
            size = first_stamp + self.offset - self._expected_stamp(first_receipt, period)
            if abs(size) > MIN_STEP:
                synchronised = abs(now - stamp - self.computer.offset) < abs(self.delay) + MIN_STEP
                self.offset = self.computer.offset if synchronised else self.offset - size
                self.last_step, self._earliest = ClockStep(size, now), -MIN_STEP
                return
        self._stray = stamp, now
        step = stamp + self.offset - self.stamp
        if step > 0:
            raise MessageError("stamp leaps ahead")
        raise MessageError("stamp is out of order" if step else "stamp is repeated")

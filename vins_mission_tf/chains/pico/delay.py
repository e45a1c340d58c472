"""Measures how late a source's packets are."""

from ...samples import SECOND

# Two quartz clocks, each within 100 ppm, drift apart by no more than this.
MAX_CLOCK_DRIFT = 200e-6  # s/s
# No queue holds a pose this long, so a stamp that is further off comes from another clock.
UNRELATED_CLOCK_NS = 60 * SECOND


class Delay:
    """One source's delay: receipt time, minus source time, minus the offset of the two clocks.

    The offset is taken from the fastest packet so far. For a source with a clock of its own,
    only the growth of the delay can therefore be seen.
    """

    def __init__(self, limit_ns: int) -> None:
        self._limit_ns = limit_ns
        self._offset_ns: int | None = None
        self._sent = self._received = 0
        self._delay_ns = 0
        self._growth_only = True
        self.late = False

    def update(self, sent: int, received: int, shared_clock: bool) -> None:
        """`shared_clock` says that both times should be on the same clock."""
        difference = received - sent
        offset = difference if self._offset_ns is None else self._offset_ns
        if not self.late:
            offset += int(MAX_CLOCK_DRIFT * max(received - self._received, 0))
        self._growth_only = not shared_clock or abs(difference) > UNRELATED_CLOCK_NS
        offset = min(offset, difference) if self._growth_only else min(offset, difference, 0)
        delay = difference - offset
        if sent < self._sent:
            # A queue cannot reverse time: the source's clock was set back, or a log began again.
            offset = difference - self._delay_ns
        else:
            self._delay_ns = delay
        self._offset_ns, self._sent, self._received = offset, sent, received
        # The way back is at half the limit, so that a delay near the limit is one loss, not many.
        self.late = delay > (self._limit_ns // 2 if self.late else self._limit_ns)

    def describe(self) -> str:
        if self._offset_ns is None:
            return "not measured: the stamps are zero"
        return f"{self._delay_ns / SECOND:.3f} s" + (" (growth only)" if self._growth_only else "")

"""Finds the messages that a stall has held up, whatever clock stamps them."""

from ...samples import SECOND

MAX_LATENESS = SECOND // 2
# A delay that has shrunk by this much is that of a queue which is draining.
DRAINED = SECOND // 10


class Backlog:
    def __init__(self) -> None:
        self._stamp = self._usual = 0
        self._late: tuple[int, int] | None = None
        """Since when the delay has been too long and not shrinking, and what it was then."""

    def is_late(self, stamp: int, now: int) -> bool:
        last, self._stamp, delay = self._stamp, stamp, now - stamp
        # Stamps that do not rise are fixed, or are a new stream's.
        if not 0 < last < stamp or delay - self._usual <= MAX_LATENESS:
            self._usual, self._late = delay, None
            return False
        if self._late is None or delay < self._late[1] - DRAINED:
            self._late = now, delay
        if now - self._late[0] <= MAX_LATENESS:
            return True
        # A delay that stays is the sender's clock, which has stepped or runs slow.
        self._usual = delay
        return False

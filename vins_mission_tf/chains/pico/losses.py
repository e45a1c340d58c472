"""Counts a device's losses and jumps, for its status and for a replay's verdict."""

from collections import deque

from ...samples import SECOND

MAX_GAPS_KEPT = 500  # bounds the memory of a node that runs for days


class Losses:
    """A loss is a gap in a device's output that has a cause other than a jump.

    A device that was never tracked, such as a hand that holds a controller, has no losses.
    """

    def __init__(self) -> None:
        self.losses = self.jumps = 0
        self.last_tracked = 0
        self._gaps: deque[tuple[int, int]] = deque(maxlen=MAX_GAPS_KEPT)
        self._gaps_ns = 0
        self._in_gap = self._counted = False

    def tracked(self, now: int) -> None:
        if self._in_gap:
            self._gaps.append((self.last_tracked, now))
            self._gaps_ns += max(now - self.last_tracked, 0)
            self._in_gap = self._counted = False
        self.last_tracked = now

    def jumped(self) -> None:
        self.jumps += 1
        self._in_gap = bool(self.last_tracked)

    def lost(self) -> None:
        if self.last_tracked and not self._counted:
            self.losses += 1
            self._in_gap = self._counted = True

    def any(self) -> bool:
        return bool(self.losses or self.jumps)

    def _seconds_lost(self, now: int) -> float:
        return (self._gaps_ns + (max(now - self.last_tracked, 0) if self._in_gap else 0)) / SECOND

    def describe(self, now: int) -> str:
        return (
            f"{self.losses} {'loss' if self.losses == 1 else 'losses'} and "
            f"{self.jumps} {'jump' if self.jumps == 1 else 'jumps'}, "
            f"{self._seconds_lost(now):.1f} s without a pose"
        )

    def summary(self, now: int) -> dict[str, object]:
        gaps = [*self._gaps, (self.last_tracked, now)] if self._in_gap else self._gaps
        return {
            "losses": self.losses,
            "jumps": self.jumps,
            "lost_s": self._seconds_lost(now),
            "gaps": [[start / SECOND, end / SECOND] for start, end in gaps],
        }

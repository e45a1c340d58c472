"""How late the odometry is, even where no stamp is on our own clock."""

from collections.abc import Sequence
from typing import Any

from ...ports import StampedInput
from ...samples import SECOND

FOREIGN_CLOCK = 60 * SECOND


class Lateness:
    def __init__(self, prompt_inputs: Sequence[StampedInput[Any]]) -> None:
        """`prompt_inputs` arrive at once, so they tell the time on a foreign clock."""
        self._prompt_inputs = prompt_inputs
        self._offset = 0
        self.age = 0

    def measure(self, stamp: int, now: int) -> int:
        self.age = now - stamp
        if abs(self.age) > FOREIGN_CLOCK:
            offsets = [
                port.receipt - port.stamp
                for port in self._prompt_inputs
                if port.heard_within(SECOND // 2, now) and abs(port.stamp - stamp) < FOREIGN_CLOCK
            ]
            if offsets:
                self._offset = min(offsets)
            elif abs(self.age - self._offset) > FOREIGN_CLOCK:
                # With nothing to compare, only growth from here on can be seen.
                self._offset = self.age
            self.age -= self._offset
        return self.age

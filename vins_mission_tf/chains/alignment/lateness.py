"""How late the odometry is, even where no stamp is on our own clock."""

from collections.abc import Sequence
from typing import Any

from ...ports import StampedInput
from ...samples import SECOND

FOREIGN_CLOCK = 60 * SECOND


class Lateness:
    def __init__(self, prompt_inputs: Sequence[StampedInput[Any]], max_age: int) -> None:
        """`prompt_inputs` arrive at once, so they tell the time on a foreign clock."""
        self.prompt_inputs = prompt_inputs
        self.max_age = max_age
        self._offset = 0
        self._age = self._delay = 0

    def measure(self, stamp: int, now: int) -> None:
        self._age = self._delay = now - stamp
        if abs(self._age) > FOREIGN_CLOCK:
            heard = [port for port in self.prompt_inputs if port.heard_within(SECOND // 2, now)]
            offsets = [p.receipt - p.stamp for p in heard if abs(p.stamp - stamp) < FOREIGN_CLOCK]
            if offsets:
                self._offset = min(offsets)
            elif not heard and abs(self._age - self._offset) > FOREIGN_CLOCK:
                # With nothing to compare, only growth from here on can be seen.
                self._offset = self._age
            self._age -= self._offset

    def lag_of(self, port: StampedInput[Any]) -> float:
        """By how many seconds a prompt input's last sample was later than the last odometry."""
        return (port.receipt - port.stamp - self._delay) / SECOND

    def problem(self, share: float) -> str:
        """Why the last odometry was not within this share of `max_age`, or ""."""
        if abs(self._age) <= share * self.max_age:
            return ""
        age = self._age / SECOND
        if abs(self._age) > FOREIGN_CLOCK:
            return f"unrelated clocks: the odometry's is {abs(age):.3g} s off; synchronise them"
        heard = [port for port in self.prompt_inputs if port.accepted]
        if heard and all(abs(self.lag_of(port)) < abs(age) / 2 for port in heard):
            side = "behind" if age > 0 else "ahead of"
            return f"every input is about {abs(age):.1f} s {side} our clock; synchronise the clocks"
        if age < 0:
            return f"the odometry is stamped {-age:.2f} s ahead; check vins.time_offset"
        return f"the odometry is late: its age is {age:.2f} s; is the computer overloaded?"

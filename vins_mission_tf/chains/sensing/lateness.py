"""How late the odometry is, even where no stamp is on our own clock."""

from collections.abc import Sequence
from typing import Any

from ...ports import StampedInput
from ...samples import SECOND

# Stamps that are further from our clock than any latency come from a bag or an autopilot's boot.
FOREIGN_CLOCK = 60 * SECOND


class Lateness:
    def __init__(
        self, prompt_inputs: Sequence[StampedInput[Any]], max_age: int, max_fed_age: int
    ) -> None:
        """`prompt_inputs` arrive at once, so they tell the time on a foreign clock."""
        self._prompt_inputs = prompt_inputs
        self._max_age = min(max_age, max_fed_age)
        self._warning_age = min(max_age // 2, 4 * max_fed_age // 5)
        self._offset = 0
        self.age = self._delay = 0

    def measure(self, delay: int, now: int) -> None:
        """`delay` is from the newest pose's stamp to its receipt."""
        self.age = self._delay = delay
        if abs(delay) > FOREIGN_CLOCK:
            heard = [p.clock.delay for p in self._prompt_inputs if p.heard_within(SECOND // 2, now)]
            if offsets := [other for other in heard if abs(other - delay) < FOREIGN_CLOCK]:
                self._offset = min(offsets)
            elif not heard and abs(delay - self._offset) > FOREIGN_CLOCK:
                # With nothing to compare, only growth from here on can be seen.
                self._offset = delay
            self.age -= self._offset

    def lag_of(self, port: StampedInput[Any]) -> int:
        """By how much a prompt input's last sample was later than the last odometry."""
        return port.clock.delay - self._delay

    def problem(self) -> str:
        """Why the last odometry was too old to publish, or ""."""
        return self._explain() if abs(self.age) > self._max_age else ""

    def warning(self) -> str:
        """The same, for one that was nearly too old."""
        return self._explain() if abs(self.age) > self._warning_age else ""

    def _explain(self) -> str:
        age = self.age / SECOND
        if abs(self.age) > FOREIGN_CLOCK:
            return f"unrelated clocks: the odometry's is {abs(age):.3g} s off; synchronise them"
        heard = [port for port in self._prompt_inputs if port.accepted]
        if heard and all(abs(self.lag_of(port)) < abs(self.age) / 2 for port in heard):
            side = "behind" if age > 0 else "ahead of"
            return f"every input is about {abs(age):.1f} s {side} our clock; synchronise the clocks"
        if age < 0:
            return f"the odometry is stamped {-age:.2f} s ahead; check vins.time_offset"
        return f"the odometry is late: its age is {age:.2f} s; is the computer overloaded?"

"""An input from the autopilot, whose stamps may be of no use."""

from collections.abc import Callable, Mapping

from ...clocks import ComputerClock, TopicClock
from ...ports import StampedInput, T
from ...settings import Settings


class _ReceiptStamped(StampedInput[T]):
    def can_wait(self) -> bool:
        return False

    def deliver(self, sample: T, now: int) -> None:
        stamp = self.stamp - self.clock.offset + 1 if now == self.receipt else now
        super().deliver(sample._replace(stamp=stamp), now)


def autopilot_input(
    settings: Settings,
    name: str,
    topic: str,
    kind: type[T],
    handle: Callable[[T, int], None],
    options: Mapping[str, object],
    clock: ComputerClock,
) -> StampedInput[T]:
    port = _ReceiptStamped if settings.autopilot.stamps == "receipt" else StampedInput
    return port(name, topic, kind, handle, options, urgent=False, clock=TopicClock(clock))

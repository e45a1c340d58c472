"""The other odometry, while both are followed."""

from collections.abc import Callable

from ..predictor import Motion
from .statement import Leg, Quantity, Statement
from .witness import Model, Witness


class _SecondOdometry(Witness):
    def __init__(self, topic: str, motion_at: Callable[[int], Motion | None]) -> None:
        """`motion_at` gives the other's in our track's frame, or None while it is held."""
        super().__init__()
        self._motion_at, self.name = motion_at, f"{topic}'s {self.name}"

    def observe(self, leg: Leg, now: int) -> Statement | str:
        first, last = self._motion_at(leg.start), self._motion_at(leg.end)
        if not (first and last):
            self.forget()
            return "it is not followed"
        values = (self.quantity.of(motion.X.p, motion.v) for motion in (first, last))
        return Statement(sum(values) / 2, (self.quantity.of((0.0, 0.0, leg.z), leg.v),))


class SecondVelocity(_SecondOdometry):
    name, quantity = "velocity", Quantity.SIDEWAYS_VELOCITY
    model = Model((1.0,), (0.1,), (0.01,), (0.2,), least_change=0.4, window=2)


class SecondHeight(_SecondOdometry):
    name, quantity = "height", Quantity.HEIGHT
    model = Model((1.0,), (0.1,), (0.0,), (0.2,), least_change=1.0, window=2)

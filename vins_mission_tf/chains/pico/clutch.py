"""The grip button as a clutch: the hand's motion is passed on only while it is held."""

import math
from enum import Enum, auto
from typing import NamedTuple

from ...geometry import Pose, Rotation, Vector
from ...geometry.vector import ZERO, sub

# The grip runs from 0 to 1. Two thresholds keep a half-pressed grip from chattering.
PRESSED, RELEASED = 0.5, 0.4
# More than this between two packets means that packets were lost. That motion is skipped.
MAX_STEP = 0.06  # m
MAX_TURN = math.radians(30)


class Motion(NamedTuple):
    """The hand's motion between two packets, in the axes of the headset's origin."""

    step: Vector = ZERO
    turn: Rotation = Rotation()


class Grip(Enum):
    OPEN = auto()
    HELD = auto()
    BLOCKED = auto()
    """Still pressed, but ignored until it is released and pressed again."""


class Clutch:
    def __init__(self) -> None:
        self._grip = Grip.OPEN
        self._hand: Pose | None = None

    @property
    def held(self) -> bool:
        return self._grip is Grip.HELD

    @property
    def following(self) -> bool:
        """Whether this press has already passed on a motion."""
        return self._hand is not None

    def on_grip(self, value: float) -> None:
        if value <= RELEASED:
            self._grip, self._hand = Grip.OPEN, None
        elif value > PRESSED and self._grip is Grip.OPEN:
            self._grip = Grip.HELD

    def release(self) -> None:
        """Lets go until the grip is really released and pressed again."""
        if self.held:
            self._grip, self._hand = Grip.BLOCKED, None

    def motion(self, hand: Pose) -> Motion:
        last, self._hand = self._hand or hand, hand
        turn = hand.R @ last.R.inverse()
        if math.dist(hand.p, last.p) > MAX_STEP or turn.angle() > MAX_TURN:
            return Motion()
        return Motion(sub(hand.p, last.p), turn)

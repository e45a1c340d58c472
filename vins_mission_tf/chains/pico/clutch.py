"""Moves a target with the hand while the grip is held. The target never steps."""

import math

from ...geometry import Pose, Rotation
from ...geometry.vector import add_scaled, sub

PRESSED, RELEASED = 0.5, 0.4
# A hand cannot do more in one packet; beyond these, packets were lost, and the motion is skipped.
MAX_STEP, MAX_TURN = 0.06, math.radians(30)


class Clutch:
    """The target starts at the origin, and each press takes it on from where it was left."""

    def __init__(self, scale: float) -> None:
        self._scale = scale
        self._target = Pose()
        self._hand: Pose | None = None
        self._held = self._blocked = False

    def grip(self, value: float) -> None:
        self._held = value > (RELEASED if self._held else PRESSED)
        if not self._held:
            self._hand, self._blocked = None, False

    def release(self) -> None:
        """Lets go until the grip is really released and pressed again."""
        self._hand, self._blocked = None, self._held

    def follow(self, hand: Pose) -> Pose | None:
        if not self._held or self._blocked:
            return None
        last, self._hand = self._hand or hand, hand
        turn = hand.R @ last.R.inverse()
        if math.dist(hand.p, last.p) <= MAX_STEP and turn.angle() <= MAX_TURN:
            p, R = self._target
            self._target = Pose(
                add_scaled(p, sub(hand.p, last.p), self._scale), Rotation.from_xyzw(*turn @ R)
            )
        return self._target

"""The trigger as a gripper's command. A lost controller reads as released, and must not open it."""

from collections import deque

from ...ports import Output
from ..chain import Chain
from .arm_setup import add_command

# It opens this many packets late, about 50 ms, since the buttons may fail just before the pose.
OPENING_PACKETS = 5
TAKE_OVER_MARGIN = 0.05  # of the trigger's travel: a finger does not find the same place twice


class Gripper:
    """`closure` runs from 0, open, to 1. `open` is empty if there is no gripper."""

    def __init__(self, chain: Chain, side: str) -> None:
        hand, key = chain.settings.pico.hand(side), f"pico.{side}_gripper"
        self.open, self._closed = hand.gripper_open or (), hand.gripper_closed or ()
        if len(self.open) != len(self._closed) or bool(self.open) != bool(hand.gripper_topic):
            problem = f"goes with {key}_open and {key}_closed, each with a position for each joint"
            raise chain.settings.error(f"{key}_topic", problem)
        self.output = Output[list[float]](hand.gripper_topic, "std_msgs/msg/Float64MultiArray")
        if self.open:
            add_command(chain, f"{key}_topic", self.output)
        self.trigger = self.closure = 0.0
        self.holding = False
        self._recent: deque[float] = deque(maxlen=OPENING_PACKETS)

    def hold(self) -> None:
        """Stays as it is, until the trigger is pulled as far again."""
        self.trigger, self.holding = 0.0, self.closure > TAKE_OVER_MARGIN

    def follow(self) -> None:
        """Call with each pose that shows the controller to be alive."""
        # Until the first pull nothing is sent, so that a restart of the node drops nothing.
        if not (self.open and (self._recent or self.trigger > TAKE_OVER_MARGIN)):
            return
        self.holding &= self.trigger < self.closure - TAKE_OVER_MARGIN
        if not self.holding:
            self._recent.append(min(max(self.trigger, 0.0), 1.0))
            self.closure = max(self._recent)
        ends = zip(self.open, self._closed, strict=True)
        self.output.send([a + self.closure * (b - a) for a, b in ends])

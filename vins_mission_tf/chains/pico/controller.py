"""A controller's buttons, and the clutch that its grip works."""

from ...ports import Output
from ...vr_samples import Buttons, StampedButtons
from .clutch import Clutch
from .tracking import STALL_NS


class Controller:
    def __init__(self, joy: Output[StampedButtons]) -> None:
        self._joy = joy
        self.clutch = Clutch()
        self._last_receipt = 0

    def on_buttons(self, buttons: Buttons, stamp: int, now: int) -> None:
        self._last_receipt = now
        self.clutch.on_grip(buttons.grip)
        if self._joy.wanted():
            self._joy.send(StampedButtons(stamp, buttons))

    def on_late_buttons(self, buttons: Buttons, now: int) -> None:
        """A press that arrives late must not take hold when the link recovers."""
        self.clutch.on_grip(buttons.grip)
        self._release_buttons(now)

    def _release_buttons(self, now: int) -> None:
        """For as long as the buttons are late or missing, they read as released."""
        self.clutch.release()
        self._joy.send(StampedButtons(now, Buttons()))

    def check_link(self, now: int) -> None:
        if self._last_receipt and abs(now - self._last_receipt) > STALL_NS:
            self._release_buttons(now)

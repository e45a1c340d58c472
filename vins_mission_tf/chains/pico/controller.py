"""A controller, and what it works: its arm, its gripper, and the services on its buttons."""

from collections.abc import Callable

from ...ports import Output
from ...samples import Row
from ...vr_samples import Buttons, StampedButtons, pose_of
from ..chain import Chain
from .arm import Arm
from .buttons import bindings
from .devices import Devices
from .events import Report, VrEvent
from .gripper import Gripper
from .tracking import STALL_NS, Fault


class Controller:
    """`spoil` takes the time and the reason, for as long as one that drove the robot is lost."""

    def __init__(
        self,
        chain: Chain,
        side: str,
        devices: Devices,
        spoil: Callable[[int, str], None],
        report: Report,
        arm: Arm | None,
    ) -> None:
        self.tracking = devices.by_name[f"{side}_controller"].tracking
        self.tracking.head = devices.by_name["head"].tracking
        self._joy: Output[StampedButtons] = devices.output(f"{side}_joy", "sensor_msgs/msg/Joy")
        self._arm, self._spoil, self._report = arm, spoil, report
        self.gripper = Gripper(chain, side)
        self._bindings = bindings(chain, side)
        self._drives = bool(arm or self.gripper.open)
        self.has_jobs = bool(self._drives or self._bindings)
        self.ever_pressed = False
        self._last_receipt = 0

    def on_buttons(self, buttons: Buttons, stamp: int, now: int, late: bool) -> None:
        # The SDK goes on repeating a controller that is gone, together with its buttons.
        if self.tracking.fault is Fault.REPEATING:
            return
        self._last_receipt = now
        self.ever_pressed |= any(buttons)
        if late:
            self._release_buttons(now)
            return
        self.gripper.trigger = buttons.trigger
        if self._arm:
            self._arm.grip.update(buttons.grip, now)
        if self._joy.wanted():
            self._joy.send(StampedButtons(stamp, buttons))
        for name, binding in self._bindings.items():
            if refusal := binding.update(getattr(buttons, name), now):
                self._report(now, VrEvent.REFUSED, refusal)

    def on_pose(self, rows: list[Row], stamp: int, clock: int, now: int) -> None:
        if self.tracking.fault:
            self._let_go(now, self.tracking.fault.value)
            return
        if self.tracking.is_alive:
            self.gripper.follow()
        if self._arm:
            self._arm.on_hand(pose_of(rows[0]), stamp, clock, now)

    def tick(self, now: int) -> None:
        if self.tracking.fault:
            self._let_go(now, self.tracking.fault.value)
        if self._last_receipt and abs(now - self._last_receipt) > STALL_NS:
            self._release_buttons(now)

    def _release_buttons(self, now: int) -> None:
        """For as long as the buttons are late or missing, they read as released."""
        for binding in self._bindings.values():
            binding.button.block()
        self._joy.send(StampedButtons(now, Buttons()))
        self._let_go(now, "its buttons are late or missing")

    def _let_go(self, now: int, reason: str) -> None:
        self.gripper.hold()
        if self._arm:
            self._arm.grip.block()
        if self._drives and self.tracking.last_good:
            self._spoil(now, f"{self.tracking.name}: {reason}")

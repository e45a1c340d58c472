"""A controller's buttons and clutch."""

from ...geometry import Pose
from ...ports import Output
from ...samples import StampedPose
from ...vr_samples import Buttons, StampedButtons
from ..chain import Chain
from .clutch import Clutch
from .tracking import STALL


class Controller:
    def __init__(self, chain: Chain, side: str, frame: str) -> None:
        pico = chain.settings.pico
        self._joy: Output[StampedButtons] = chain.add_output(
            Output(f"pico/{side}_joy", "sensor_msgs/msg/Joy", (frame,))
        )
        self._target: Output[StampedPose] = Output(
            f"pico/{side}_target", "geometry_msgs/msg/PoseStamped", (frame,)
        )
        self.clutch = Clutch(pico.clutch_scale)
        if pico.clutch:
            chain.add_output(self._target)
        self._heard = 0

    def on_buttons(self, buttons: Buttons, stamp: int, now: int) -> None:
        self._heard = now
        self.clutch.grip(buttons.grip)
        if self._joy.wanted():
            self._joy.send(StampedButtons(stamp, buttons))

    def on_pose(self, pose: Pose, stamp: int) -> None:
        if target := self.clutch.follow(pose):
            self._target.send(StampedPose(stamp, target))

    def check_link(self, now: int) -> None:
        """Stalled buttons read as released, for as long as they stall."""
        if self._heard and abs(now - self._heard) > STALL:
            self.clutch.release()
            self._joy.send(StampedButtons(now, Buttons()))

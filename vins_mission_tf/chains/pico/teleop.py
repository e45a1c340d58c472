"""The Pico chain for a program without ROS."""

from numpy import asarray, isfinite
from numpy.typing import ArrayLike

from ...geometry import Pose
from ...samples import SECOND, nanoseconds
from ...settings import load_settings
from ...vr_samples import Buttons, TfLink, TfLinks, VrPacket
from ..chain import TICK, Every
from .chain import PicoChain

_FIXED = {"sdk": True, "clutch": True, "robot_frame": "robot", "right_end_effector": "the_tool"}
_FIXED |= {"right_gripper_topic": "gripper", "right_gripper_open": 0, "right_gripper_closed": 1}


class Teleop:
    """One hand that drives one arm. The keywords are `pico.*` parameters, such as `max_speed`."""

    def __init__(self, **parameters: object) -> None:
        values = {
            f"pico.{key}": asarray(value).tolist() for key, value in (parameters | _FIXED).items()
        }
        self._chain, self._ticks = PicoChain(load_settings(None, values)), Every(TICK)
        self._controller, self._arm = self._chain.controllers["right"], self._chain.arms["right"]

    def update(
        self,
        seconds: float,
        stamp_ns: int,
        hand: ArrayLike,
        grip: float,
        tool: Pose,
        trigger: float = 0.0,
        head: ArrayLike | None = None,
    ) -> Pose | None:
        """The target, or None while the arm is to stay. See docs/python-api.md."""
        now = nanoseconds(seconds) + SECOND  # to a chain, a time of 0 means never
        link = TfLink(now, "robot", "the_tool", (*tool.p, *tool.R))
        if not isfinite(link.row).all():
            raise ValueError("the tool's pose is NaN or infinite")
        self._chain.tf_inputs[0].deliver(TfLinks([link]), now)
        if self._ticks.due(now):
            self._chain.tick(now)
        given = {"head": head, "right_controller": hand}
        poses = {k: asarray(v, float).reshape(1, 7) for k, v in given.items() if v is not None}
        buttons = Buttons(trigger=trigger, grip=grip).checked()
        self._chain.direct.deliver(VrPacket(int(stamp_ns), poses, {"right": buttons}), now)
        return self._arm.target.pose if self._arm.following else None

    @property
    def gripper(self) -> float:
        """From 0, open, to 1, closed."""
        return self._controller.gripper.closure

    @property
    def problem(self) -> str:
        """Why a press of the grip would give no target now, or ""."""
        fault = self._controller.tracking.fault
        return f"the controller is lost: {fault.value}" if fault else self._arm.problem

"""What the parameters say about each arm, checked against each other."""

import math
from typing import NamedTuple

from ...geometry import Pose, Rotation
from ...settings import Settings
from ...vr_samples import SIDES
from ..chain import Chain, OutputT
from .target import Box, Speed

# For a real robot whose parameters give no limit: slow enough to let go of the grip in time.
ROBOT_SPEED = Speed(0.5, math.radians(120))
NO_LIMIT = Speed(math.inf, math.inf)


class ArmSetup(NamedTuple):
    """R is the frame of the target, and O is the headset's origin."""

    side: str
    robot_frame: str
    """Empty if the target is in the headset's origin frame."""
    link: tuple[str, str]
    """The target's parent frame and its own."""
    end_effector: str
    servo_topic: str
    home: Pose | None
    box: Box
    speed: Speed
    scale: float
    R_RO: Rotation


def add_command(chain: Chain, parameter: str, output: OutputT) -> None:
    """Adds an output whose topic the user has chosen."""
    if (topic := chain.settings.resolve(output.topic)) in [port.topic for port in chain.outputs]:
        raise chain.settings.error(parameter, f"{topic} is already published")
    chain.add_output(output)


def arm_setups(settings: Settings) -> list[ArmSetup]:
    """One for each hand that has a target. Raises InputError."""
    pico = settings.pico
    if pico.robot_frame and not pico.clutch:
        raise settings.error("pico.robot_frame", "needs pico.clutch: true")
    if not pico.clutch:
        return []
    arms = [_arm(settings, side) for side in SIDES]
    if placed := [arm for arm in arms if arm.home or arm.end_effector]:
        arms = placed
    elif pico.robot_frame:
        raise settings.error(
            "pico.robot_frame",
            "a target needs a start: set pico.right_end_effector or pico.right_home_xyz, "
            "or the same for the left hand",
        )
    else:
        arms = [arm._replace(home=Pose()) for arm in arms]
    for arm in arms:
        _check_home(settings, arm)
    return arms


def _arm(settings: Settings, side: str) -> ArmSetup:
    pico, hand = settings.pico, settings.pico.hand(side)
    for key, value in (("end_effector", hand.end_effector), ("servo_topic", hand.servo_topic)):
        if value and not pico.robot_frame:
            raise settings.error(f"pico.{side}_{key}", "needs pico.robot_frame")
    if hand.end_effector and hand.end_effector == pico.robot_frame:
        raise settings.error(f"pico.{side}_end_effector", "is the same as pico.robot_frame")
    home = None
    if hand.home_xyz and hand.home_rpy_deg:
        home = Pose(hand.home_xyz, Rotation.from_rpy_deg(*hand.home_rpy_deg))
    elif hand.home_xyz or hand.home_rpy_deg:
        # No orientation is a safe guess: most tools point down, half a turn away from zero.
        raise settings.error(f"pico.{side}_home_xyz", f"and pico.{side}_home_rpy_deg go together")
    if hand.servo_topic and not (home or hand.end_effector):
        raise settings.error(
            f"pico.{side}_servo_topic", f"needs pico.{side}_end_effector or pico.{side}_home_xyz"
        )
    default = ROBOT_SPEED if pico.robot_frame else NO_LIMIT
    return ArmSetup(
        side=side,
        robot_frame=pico.robot_frame,
        link=(
            pico.robot_frame or settings.frame(pico.origin_frame),
            settings.frame(f"{pico.frame_prefix}{side}_target"),
        ),
        end_effector=hand.end_effector,
        servo_topic=hand.servo_topic and settings.resolve(hand.servo_topic),
        home=home,
        box=_box(settings),
        speed=Speed(
            pico.max_speed or default.linear,
            math.radians(pico.max_turn_rate_deg or 0) or default.angular,
        ),
        scale=pico.clutch_scale,
        R_RO=Rotation.from_rpy_deg(*pico.operator_rpy_deg),
    )


def _box(settings: Settings) -> Box:
    box = Box(
        settings.pico.workspace_min or (-math.inf, -math.inf, -math.inf),
        settings.pico.workspace_max or (math.inf, math.inf, math.inf),
    )
    for axis, low, high in zip("xyz", box.low, box.high, strict=True):
        if low > high:
            raise settings.error("pico.workspace_min", f"is above pico.workspace_max in {axis}")
    return box


def _check_home(settings: Settings, arm: ArmSetup) -> None:
    if arm.home is None:
        return
    for axis, value, low, high in zip("xyz", arm.home.p, arm.box.low, arm.box.high, strict=True):
        if not low <= value <= high:
            raise settings.error(
                f"pico.{arm.side}_home_xyz",
                f"the home pose is outside the workspace box: {axis} is {value:g} m, "
                f"and the box goes from {low:g} to {high:g} m",
            )

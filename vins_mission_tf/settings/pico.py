"""The parameters of the Pico chain."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..geometry import Vector
from ..geometry.vr import PICO_TO_ROBOT, basis
from .declare import (
    boolean,
    choice,
    frame,
    matching,
    matrix_entries,
    number,
    parameter,
    path,
    text,
    topic_name,
    triple,
)

_optional_frame = matching(r"([\w.-][\w./-]*)?", 'a frame name without a leading slash, or ""')
_position = triple(100, "m")
_angles = triple(360, "degrees")


def _coord_transform(value: object) -> tuple[float, ...]:
    return tuple(basis(matrix_entries(value)).ravel().tolist())


def _joints(value: object) -> tuple[float, ...]:
    return tuple(map(number(-1e4, 1e4), value if isinstance(value, list | tuple) else [value]))


def _button(help: str) -> Any:
    # Not A, B, X and Y: ROS reads the word y as true.
    names = ("primary", "secondary", "menu", "stick_click")
    parse = choice("none", *(f"{side}_{name}" for side in ("left", "right") for name in names))
    return parameter("none", parse, help)


class Hand(NamedTuple):
    """The parameters that exist once for each hand."""

    end_effector: str
    home_xyz: Vector | None
    home_rpy_deg: Vector | None
    servo_topic: str
    gripper_topic: str
    gripper_open: tuple[float, ...] | None
    gripper_closed: tuple[float, ...] | None


@dataclass(frozen=True)
class Pico:
    coord_transform: tuple[float, ...] = parameter(
        _coord_transform(PICO_TO_ROBOT),
        _coord_transform,
        "C in `T_robot = C · T_vr · Cᵀ`: any orthogonal 3×3 or 4×4, nested or flat.",
    )
    sdk: bool = parameter(False, boolean, "Read the `xrobotoolkit-sdk` package, and no topic.")
    log: Path | None = parameter(
        None, path, "Play the headset app's log, and read no topic.", example="trackingData.txt"
    )
    xr_topic: str = parameter("xr_pose", topic_name, "The vendor's `xr_msgs/Custom`.")
    head_topic: str = parameter("vr/head", topic_name, "PoseStamped, in the headset's axes.")
    left_controller_topic: str = parameter("vr/left_controller", topic_name, "PoseStamped.")
    right_controller_topic: str = parameter("vr/right_controller", topic_name, "PoseStamped.")
    left_joy_topic: str = parameter(
        "vr/left_joy", topic_name, "Joy, laid out as `pico/left_joy` is."
    )
    right_joy_topic: str = parameter("vr/right_joy", topic_name, "Joy.")
    body_topic: str = parameter("vr/body", topic_name, "PoseArray of 24 joints.")
    left_hand_topic: str = parameter("vr/left_hand", topic_name, "PoseArray of 26 joints.")
    right_hand_topic: str = parameter("vr/right_hand", topic_name, "PoseArray of 26 joints.")
    trackers_topic: str = parameter("vr/trackers", topic_name, "PoseArray of up to 5 trackers.")
    tracker_serials: str = parameter(
        "",
        text,
        "Serial numbers, between commas, for `pico/tracker_0` and on. "
        "Others take the next free number as they appear.",
    )
    max_delay: float = parameter(
        0.15, number(0.05, 10, "s"), "A pose that is later than this many seconds is lost."
    )
    shared_clock: bool = parameter(
        True,
        boolean,
        "The stamps on the `vr/` topics are on this computer's clock. "
        "If false, only the growth of their delay is measured.",
    )
    clutch: bool = parameter(False, boolean, "Publish a target pose while a grip is held.")
    clutch_scale: float = parameter(1.0, number(0.01, 10), "Target motion per hand motion.")
    robot_frame: str = parameter(
        "", _optional_frame, "The robot's TF frame for the targets. Empty: `pico.origin_frame`."
    )
    operator_rpy_deg: Vector = parameter(
        (0.0, 0.0, 0.0),
        _angles,
        "The operator's forward, left and up axes in the robot frame. "
        "`[0, 0, 180]` is for an operator who faces the robot.",
    )
    left_end_effector: str = parameter(
        "", _optional_frame, "A TF frame. Each press of the left grip starts the target there."
    )
    left_home_xyz: Vector | None = parameter(
        None,
        _position,
        "The left target's home position in the robot frame, in metres.",
        example=[0.4, 0.2, 0.3],
    )
    left_home_rpy_deg: Vector | None = parameter(
        None, _angles, "The left target's home roll, pitch and yaw.", example=[180.0, 0.0, 0.0]
    )
    left_servo_topic: str = parameter("", topic_name, "The left target is also published here.")
    left_gripper_topic: str = parameter("", topic_name, "Float64MultiArray, from the left trigger.")
    left_gripper_open: tuple[float, ...] | None = parameter(
        None, _joints, "Each joint's position with the trigger released.", example=[0.04]
    )
    left_gripper_closed: tuple[float, ...] | None = parameter(
        None, _joints, "Each joint's position with the trigger pulled.", example=[0.0]
    )
    right_end_effector: str = parameter("", _optional_frame, "As for the left hand.")
    right_home_xyz: Vector | None = parameter(
        None, _position, "As for the left hand.", example=[0.4, -0.2, 0.3]
    )
    right_home_rpy_deg: Vector | None = parameter(
        None, _angles, "As for the left hand.", example=[180.0, 0.0, 0.0]
    )
    right_servo_topic: str = parameter("", topic_name, "As for the left hand.")
    right_gripper_topic: str = parameter("", topic_name, "As for the left hand.")
    right_gripper_open: tuple[float, ...] | None = parameter(None, _joints, "The same.", [0.04])
    right_gripper_closed: tuple[float, ...] | None = parameter(None, _joints, "The same.", [0.0])
    home_button: str = _button("Held for 1 s, it calls `pico/home`.")
    recentre_button: str = _button("Calls `pico/recentre`.")
    floor_button: str = _button("Calls `pico/floor`.")
    start_episode_button: str = _button("Calls `pico/start_episode`.")
    keep_episode_button: str = _button("Calls `pico/keep_episode`.")
    discard_episode_button: str = _button("Calls `pico/discard_episode`.")
    workspace_min: Vector | None = parameter(
        None,
        _position,
        "The lowest x, y and z of a target, in metres. Unset: no limit.",
        example=[0.2, -0.4, 0.05],
    )
    workspace_max: Vector | None = parameter(
        None,
        _position,
        "The highest x, y and z of a target, in metres. Unset: no limit.",
        example=[0.7, 0.4, 0.6],
    )
    max_speed: float | None = parameter(
        None,
        number(0.001, 10, "m/s"),
        "A target's top speed in m/s. Unset: 0.5 with a robot frame, otherwise no limit.",
        example=0.5,
    )
    max_turn_rate_deg: float | None = parameter(
        None,
        number(1, 3600, "degrees/s"),
        "A target's top turn rate in °/s. Unset: 120 with a robot frame, otherwise no limit.",
        example=120.0,
    )
    origin_frame: str = parameter("pico_origin", frame, "The parent of every device's frame.")
    frame_prefix: str = parameter("pico_", frame, "Put before each device's name, for its frame.")

    def hand(self, side: str) -> Hand:
        return Hand(**{key: getattr(self, f"{side}_{key}") for key in Hand._fields})

"""The parameters of the Pico chain."""

from dataclasses import dataclass
from pathlib import Path

from ..geometry.vr import PICO_TO_ROBOT, basis
from .declare import boolean, frame, matrix_entries, number, parameter, path, text, topic


def _coord_transform(value: object) -> tuple[float, ...]:
    return tuple(basis(matrix_entries(value)).ravel().tolist())


@dataclass(frozen=True)
class Pico:
    coord_transform: tuple[float, ...] = parameter(
        _coord_transform(PICO_TO_ROBOT),
        _coord_transform,
        "C in `T_robot = C · T_vr · Cᵀ`: any orthogonal 3×3 or 4×4, nested or flat.",
    )
    sdk: bool = parameter(False, boolean, "Read the `xrobotoolkit-sdk` package, and no topic.")
    log: Path | None = parameter(None, path, "Play the headset app's log, and read no topic.")
    xr_topic: str = parameter("xr_pose", topic, "The vendor's `xr_msgs/Custom`.")
    head_topic: str = parameter("vr/head", topic, "PoseStamped, in the headset's axes.")
    left_controller_topic: str = parameter("vr/left_controller", topic, "PoseStamped.")
    right_controller_topic: str = parameter("vr/right_controller", topic, "PoseStamped.")
    left_joy_topic: str = parameter("vr/left_joy", topic, "Joy, laid out as `pico/left_joy` is.")
    right_joy_topic: str = parameter("vr/right_joy", topic, "Joy.")
    body_topic: str = parameter("vr/body", topic, "PoseArray of 24 joints.")
    left_hand_topic: str = parameter("vr/left_hand", topic, "PoseArray of 26 joints.")
    right_hand_topic: str = parameter("vr/right_hand", topic, "PoseArray of 26 joints.")
    trackers_topic: str = parameter("vr/trackers", topic, "PoseArray of up to 5 trackers.")
    tracker_serials: str = parameter(
        "",
        text,
        "Serial numbers, between commas, for `pico/tracker_0` and on. "
        "Others take the next free number as they appear.",
    )
    clutch: bool = parameter(False, boolean, "Publish a target pose while a grip is held.")
    clutch_scale: float = parameter(1.0, number(0.01, 10), "The target's metres per hand's metre.")
    origin_frame: str = parameter("pico_origin", frame, "The parent of every device's frame.")
    frame_prefix: str = parameter("pico_", frame, "Put before each device's name, for its frame.")

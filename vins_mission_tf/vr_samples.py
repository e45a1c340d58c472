"""What passes between the Pico chain and the wire."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .geometry import Array
from .samples import Row

SIDES = ("left", "right")
SINGLE = ("head", "left_controller", "right_controller")
TRACKER = "tracker:"
MAX_TRACKERS = 5

_BODY = (
    "pelvis left_hip right_hip spine1 left_knee right_knee spine2 left_ankle right_ankle spine3 "
    "left_foot right_foot neck left_collar right_collar head left_shoulder right_shoulder "
    "left_elbow right_elbow left_wrist right_wrist left_hand right_hand"
)
BODY_JOINTS = tuple(_BODY.split())
HAND_JOINTS = (
    "palm",
    "wrist",
    *(f"thumb_{bone}" for bone in ("metacarpal", "proximal", "distal", "tip")),
    *(
        f"{finger}_{bone}"
        for finger in ("index", "middle", "ring", "little")
        for bone in ("metacarpal", "proximal", "intermediate", "distal", "tip")
    ),
)
JOINTS = {"body": BODY_JOINTS, "left_hand": HAND_JOINTS, "right_hand": HAND_JOINTS}


class Buttons(NamedTuple):
    """In the order of a Joy message: four axes, then four buttons. The default is all released."""

    stick_x: float = 0.0
    stick_y: float = 0.0
    trigger: float = 0.0
    grip: float = 0.0
    primary: bool = False
    secondary: bool = False
    menu: bool = False
    stick_click: bool = False


class VrPacket(NamedTuple):
    """Rows in the headset's axes by device (None for an inactive hand), and buttons by side.

    `clock` is the source's time, or 0. Only a ROS header's time is fit to be the output's `stamp`.
    A tracker's name is `TRACKER` and its serial number.
    """

    clock: int
    poses: Mapping[str, Array | None]
    buttons: Mapping[str, Buttons] = {}
    stamp: int = 0


class StampedRows(NamedTuple):
    stamp: int
    rows: Sequence[Row]


class StampedButtons(NamedTuple):
    stamp: int
    buttons: Buttons

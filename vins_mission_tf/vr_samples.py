"""What passes between the Pico chain and the wire."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .errors import MessageError
from .geometry import Array, Pose, Rotation
from .samples import Row

SIDES = ("left", "right")
SINGLE = ("head", "left_controller", "right_controller")
TRACKER = "tracker:"  # a tracker's name in a packet is this, then its serial number
MAX_TRACKERS = 5  # each has a topic of its own, which must exist from the start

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


def pose_of(row: Row) -> Pose:
    x, y, z, qx, qy, qz, qw = row
    return Pose((x, y, z), Rotation.from_xyzw(qx, qy, qz, qw))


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

    def checked(self) -> "Buttons":
        if not math.isfinite(sum(self)):
            raise MessageError("NaN or infinity")
        return self


class Episode(NamedTuple):
    """`state` is started, kept or discarded. `problem` says why it is of no use, or is ""."""

    number: int
    state: str
    problem: str = ""

    def __str__(self) -> str:
        return f"{self.number} {self.state}" + (self.problem and f", but spoiled: {self.problem}")


class VrPacket(NamedTuple):
    """Poses by device, in the headset's axes (None for an inactive hand), and buttons by side.

    `clock` is the source's own time, or 0 if it gives none. `stamp` is the time in a ROS header,
    or 0 if there is no header; the outputs are then stamped on receipt.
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


class TfLink(NamedTuple):
    """One transform that was read from TF: the pose of `child` in `parent`."""

    stamp: int
    parent: str
    child: str
    row: Row


class TfLinks(NamedTuple):
    links: Sequence[TfLink]

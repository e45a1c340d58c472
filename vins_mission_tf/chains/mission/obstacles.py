"""What may stand in the way of a latch."""

from enum import Enum, auto
from typing import NamedTuple


class Cause(Enum):
    NO_ODOMETRY = auto()
    NO_ATTITUDE = auto()
    CLOCKS = auto()
    LOW_RATE = auto()
    COLLECTING = auto()
    MOVING = auto()
    ATTITUDE = auto()
    ARMED = auto()
    ARMING_UNKNOWN = auto()
    WAS_FLYING = auto()
    NOT_REQUESTED = auto()
    MOUNT = auto()
    LATE = auto()
    FROZEN = auto()
    RUNAWAY = auto()
    UNSURE = auto()
    UNPROVEN = auto()


class Obstacle(NamedTuple):
    """Why there is no latch yet. `detail` may change from sample to sample."""

    cause: Cause
    detail: str


COLLECTING = Obstacle(Cause.COLLECTING, "collecting a window of unbroken odometry")

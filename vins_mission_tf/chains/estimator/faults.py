"""Why an odometry is not followed."""

from enum import Enum
from typing import NamedTuple

from ...samples import EventKind


class Fault(Enum):
    GAP = EventKind.STALE
    JUMP = EventKind.JUMP
    RUNAWAY = EventKind.RUNAWAY
    ROTATION = EventKind.ROTATION
    FROZEN = EventKind.FROZEN
    DRIFT = EventKind.DRIFT


class Doubt(NamedTuple):
    fault: Fault
    detail: str

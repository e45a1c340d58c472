"""What the chains tell people: a status that stands, and events as they happen."""

from collections.abc import Mapping
from enum import Enum, IntEnum
from typing import NamedTuple


class Level(IntEnum):
    """As in `diagnostic_msgs/DiagnosticStatus`."""

    OK = 0
    WARN = 1
    ERROR = 2


class Status(NamedTuple):
    level: Level
    message: str
    values: Mapping[str, object] = {}


class Diagnostics(NamedTuple):
    stamp: int
    name: str
    status: Status


class EventKind(str, Enum):
    """What the aircraft's chains report. The values are those of `summary.json`."""

    WAITING = "waiting"
    MOUNT = "mount"
    CLOCKS = "clocks"
    LATCH = "latch"
    FEED = "feed"
    SPIKE = "spike"
    STALE = "stale"
    LATE = "late"
    JUMP = "jump"
    RUNAWAY = "runaway"
    ROTATION = "rotation"
    FROZEN = "frozen"
    DRIFT = "drift"
    UNSURE = "unsure"
    BACKUP = "backup"
    RESET = "reset"
    RESUMED = "resumed"
    LOST = "lost"
    CLOCK = "clock"
    WARNING = "warning"
    AUTOPILOT_JUMP = "autopilot_jump"
    HEADING_JUMP = "heading_jump"
    REBOOT = "reboot"

    __str__ = str.__str__


class Event(NamedTuple):
    """Something to log and to list in a replay's summary."""

    stamp: int
    level: Level
    kind: str
    detail: str
    values: Mapping[str, object] = {}

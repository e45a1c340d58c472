"""What the Pico chain writes to the log and to a replay's summary."""

from collections.abc import Callable
from enum import Enum


class VrEvent(Enum):
    TRACKING = "tracking"
    TRACKING_LOST = "tracking_lost"
    JUMP = "jump"
    RECENTRE = "recentre"
    HOME = "home"
    NO_TARGET = "no_target"

    @property
    def is_warning(self) -> bool:
        return self in (VrEvent.TRACKING_LOST, VrEvent.JUMP, VrEvent.NO_TARGET)


Report = Callable[[int, VrEvent, str], None]
"""Takes the time, the kind of event and its text."""

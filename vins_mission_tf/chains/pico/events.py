"""What the Pico chain writes to the log and to a replay's summary."""

from collections.abc import Callable
from enum import Enum


class VrEvent(Enum):
    TRACKING = "tracking"
    TRACKING_LOST = "tracking_lost"
    JUMP = "jump"
    RECENTRE = "recentre"
    FLOOR = "floor"
    HOME = "home"
    EPISODE = "episode"
    SPOILED = "spoiled"
    REFUSED = "refused"
    NO_TARGET = "no_target"

    @property
    def is_warning(self) -> bool:
        return self.name in ("TRACKING_LOST", "JUMP", "SPOILED", "REFUSED", "NO_TARGET")


Report = Callable[[int, VrEvent, str], None]
"""Takes the time, the kind of event and its text."""

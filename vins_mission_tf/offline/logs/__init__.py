"""Autopilots' own logs: PX4's .ulg and ArduPilot's .bin."""

from .log import Log, Series
from .reading import is_log, read_log
from .topics import ESTIMATE, VISION, as_recording, log_settings

__all__ = [
    "ESTIMATE",
    "VISION",
    "Log",
    "Series",
    "as_recording",
    "is_log",
    "log_settings",
    "read_log",
]

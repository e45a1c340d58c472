"""What the host itself has to say about a node, in its log and beside its chain's status."""

import math
import time
from enum import Enum, auto
from typing import Protocol

from ..events import Level, Status


class Logger(Protocol):
    def info(self, message: str, /) -> object: ...
    def warning(self, message: str, /) -> object: ...
    def error(self, message: str, /) -> object: ...


class Subject(Enum):
    EXCEPTION = auto()
    RECORDER = auto()
    SAVED_STATE = auto()
    SECOND_NODE = auto()


class Notices:
    def __init__(self, logger: Logger) -> None:
        self._logger = logger
        self._standing: dict[Subject, tuple[Level, str, float]] = {}

    def log(self, level: Level, text: str) -> None:
        # rclpy ties each line of source to one severity.
        if level is Level.OK:
            self._logger.info(text)
        elif level is Level.WARN:
            self._logger.warning(text)
        else:
            self._logger.error(text)

    def show(self, subject: Subject, level: Level, text: str, for_ns: float = math.inf) -> None:
        """Puts the text in the status, for that long or until it is withdrawn."""
        self._standing[subject] = level, text, time.monotonic_ns() + for_ns

    def announce(self, subject: Subject, level: Level, text: str) -> None:
        """Shows the text, and logs it if it is new."""
        if self._standing.get(subject) != (level, text, math.inf):
            self.log(level, text)
        self.show(subject, level, text)

    def withdraw(self, subject: Subject) -> None:
        self._standing.pop(subject, None)

    def added_to(self, status: Status) -> Status:
        for level, text, until_ns in self._standing.values():
            if time.monotonic_ns() < until_ns:
                status = Status(
                    max(status.level, level), f"{status.message}; {text}", status.values
                )
        return status

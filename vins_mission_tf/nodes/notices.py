"""What the host itself has to say about a node, in its log and beside its chain's status."""

from enum import Enum, auto
from typing import Protocol

from ..samples import Level, Status


class Logger(Protocol):
    def info(self, message: str, /) -> object: ...
    def warning(self, message: str, /) -> object: ...
    def error(self, message: str, /) -> object: ...


class Subject(Enum):
    EXCEPTION = auto()
    SAVED_STATE = auto()
    SECOND_NODE = auto()


class Notices:
    def __init__(self, logger: Logger) -> None:
        self._logger = logger
        self._standing: dict[Subject, tuple[Level, str]] = {}

    def log(self, level: Level, text: str) -> None:
        # rclpy ties each line of source to one severity.
        if level is Level.OK:
            self._logger.info(text)
        elif level is Level.WARN:
            self._logger.warning(text)
        else:
            self._logger.error(text)

    def show(self, subject: Subject, level: Level, text: str) -> None:
        """Puts the text in the status, until it is withdrawn."""
        self._standing[subject] = level, text

    def announce(self, subject: Subject, level: Level, text: str) -> None:
        """Shows the text, and logs it if it is new."""
        if self._standing.get(subject) != (level, text):
            self.log(level, text)
        self.show(subject, level, text)

    def withdraw(self, subject: Subject) -> None:
        self._standing.pop(subject, None)

    def added_to(self, status: Status) -> Status:
        for level, text in self._standing.values():
            status = status._replace(
                level=max(status.level, level), message=f"{status.message}; {text}"
            )
        return status

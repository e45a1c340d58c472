"""An exception in a chain is a bug of ours. It is reported, and the other chains carry on."""

import time
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..events import Level
from ..ports import Input
from ..samples import SECOND
from .notices import Notices, Subject

SHOWN_FOR_NS = 10 * SECOND
# If every message of a required input fails for this long, only a new process can help.
GIVE_UP_AFTER_NS = SECOND


class ExceptionGuard:
    """One chain's. Only a `vital` chain, which is the pose's, may end the process."""

    def __init__(self, notices: Notices, vital: bool) -> None:
        self._notices, self._vital = notices, vital
        self._logged: set[str] = set()
        self._streaks: dict[Input[Any], tuple[int, int]] = {}
        """When an input's failures began, and its count of messages at the last one."""

    def report(self, error: Exception) -> None:
        place = traceback.extract_tb(error.__traceback__, limit=-1)[0]
        text = (
            f"internal error: {type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
        )
        if text not in self._logged:
            self._logged.add(text)
            trace = "".join(traceback.format_exception(error))
            self._notices.log(Level.ERROR, f"{text}; please report this:\n{trace}")
        self._notices.show(Subject.EXCEPTION, Level.ERROR, text, SHOWN_FOR_NS)

    def report_input(self, ports: Sequence[Input[Any]], error: Exception) -> None:
        """Raises the error again if a vital chain can no longer do its job."""
        self.report(error)
        now = time.monotonic_ns()
        for port in ports:
            if port.required and self._vital:
                began, count = self._streaks.get(port, (now, 0))
                began = began if port.accepted == count + 1 else now
                self._streaks[port] = began, port.accepted
                if now - began > GIVE_UP_AFTER_NS:
                    raise error

"""An exception in a chain is a bug of ours. It is reported, and the other chains carry on."""

import time
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..chains.chain import Chain
from ..ports import Input
from ..samples import SECOND, Level
from .notices import Notices, Subject

SHOWN_FOR_NS = 10 * SECOND
# If every message of a required input fails for this long, only a new process can help.
GIVE_UP_AFTER_NS = SECOND


class ExceptionGuard:
    """The first chain is the one that matters most: the pose."""

    def __init__(self, notices: Mapping[Chain, Notices]) -> None:
        self._notices, self._first_chain = notices, next(iter(notices))
        self._logged: set[str] = set()
        self._last_ns: dict[Chain, int] = {}
        self._streaks: dict[Input[Any], tuple[int, int]] = {}
        """When an input's failures began, and its count of messages at the last one."""

    def report(self, error: Exception, chain: Chain) -> None:
        place = traceback.extract_tb(error.__traceback__, limit=-1)[0]
        text = (
            f"internal error: {type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
        )
        notices = self._notices[chain]
        if text not in self._logged:
            self._logged.add(text)
            trace = "".join(traceback.format_exception(error))
            notices.log(Level.ERROR, f"{text}; please report this:\n{trace}")
        notices.show(Subject.EXCEPTION, Level.ERROR, text)
        self._last_ns[chain] = time.monotonic_ns()

    def report_input(self, error: Exception, ports: Sequence[Input[Any]]) -> None:
        """Raises the error again if the first chain can no longer do its job."""
        readers = [chain for chain in self._notices if any(p in chain.inputs for p in ports)]
        chain = _raised_in(error, readers)
        self.report(error, chain)
        if chain is not self._first_chain:
            return
        now = time.monotonic_ns()
        for port in ports:
            if port.required and port in chain.inputs:
                began, count = self._streaks.get(port, (now, 0))
                began = began if port.accepted == count + 1 else now
                self._streaks[port] = began, port.accepted
                if now - began > GIVE_UP_AFTER_NS:
                    raise error

    def withdraw_old(self) -> None:
        for chain, last_ns in self._last_ns.items():
            if time.monotonic_ns() - last_ns > SHOWN_FOR_NS:
                self._notices[chain].withdraw(Subject.EXCEPTION)


def _raised_in(error: Exception, chains: Sequence[Chain]) -> Chain:
    """Chains share inputs, so the call stack tells which of them failed. Each is a package."""
    modules = [f.f_globals.get("__name__", "") for f, _ in traceback.walk_tb(error.__traceback__)]
    for module in reversed(modules):
        for chain in chains:
            if module.startswith(type(chain).__module__.rpartition(".")[0] + "."):
                return chain
    return chains[0]

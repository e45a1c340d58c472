"""Starts a process again when it dies: at once, unless it keeps failing."""

import signal
import time
from typing import Any

from launch import LaunchContext
from launch.actions import ExecuteProcess, LogInfo, TimerAction

SHORT_LIFE_S = 10.0  # a process that dies sooner has failed to get going
PAUSES_S = (0.0, 0.0, 0.0, 1.0, 2.0, 4.0, 8.0)  # by the number of such failures in a row


class Respawn:
    """An `on_exit` handler. launch's own `respawn` has one fixed delay."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._started_s = time.monotonic()
        self._failures = 0

    def __call__(self, exited: Any, context: LaunchContext) -> list[Any]:
        if context.is_shutdown:
            return []
        if time.monotonic() - self._started_s > SHORT_LIFE_S:
            self._failures = 0
        elif exited.returncode != -signal.SIGKILL:
            self._failures += 1
        pause_s = PAUSES_S[min(self._failures, len(PAUSES_S) - 1)]
        self._started_s = time.monotonic() + pause_s
        # The finished command line still has the namespace and remappings of an including file.
        again = ExecuteProcess(
            cmd=exited.cmd,
            cwd=exited.cwd,
            env=exited.env,
            name=self._name,
            output="screen",
            on_exit=self,
        )
        if not pause_s:
            return [again]
        notice = LogInfo(msg=f"{self._name} keeps failing; the next try is in {pause_s:g} s")
        return [notice, TimerAction(period=pause_s, actions=[again])]

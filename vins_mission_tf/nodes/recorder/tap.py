"""Keeps the bytes that pass through the host, and hands them to the writer without ever waiting."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from fcntl import F_SETPIPE_SZ, fcntl

from ...chains.alignment import AlignmentChain
from ...chains.chain import Every
from ...chains.mission.state import State
from ...events import Level
from ...samples import SECOND
from ...wire.preamble import Preamble
from ..notices import Notices, Subject
from .batch import BATCHES_PER_SECOND, Batch, Channel, Message

PIPE_BYTES = 1 << 20  # the most that Linux gives a user by default
MAX_BACKLOG = 32_000_000  # bytes: a stall of the disk for about a minute
NICENESS = 10  # added to the writer's, so that it gives way to the pose
CLOSING_TIME_S = 3.0  # launch sends SIGTERM 5 s after SIGINT
SLOW = "the recorder's disk is too slow, so a part of this flight is lost"

Tap = Callable[[bytes, int], None]
"""Takes a message's bytes and its time."""


class Recorder:
    def __init__(self, chain: AlignmentChain, notices: Notices) -> None:
        self._chain, self._notices = chain, notices
        self._timer = Every(SECOND // BATCHES_PER_SECOND)
        self._messages: list[Message] = []
        self._batch: Batch | None = None
        self._latched: dict[object, tuple[Channel, bytes]] = {}
        self._backlog = bytearray(pickle.dumps(Preamble.of(chain.settings)))
        self._flying = self._arming_known = False

        folder, max_gb = chain.settings.record.folder, chain.settings.record.max_gb
        command = [sys.executable, "-u", "-m", f"{__package__}.writer", str(folder), str(max_gb)]
        self.writer = writer = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        assert writer.stdin
        assert writer.stdout
        self._to_writer, self._from_writer = writer.stdin, writer.stdout
        for pipe in (writer.stdin, writer.stdout):
            os.set_blocking(pipe.fileno(), False)
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, writer.pid, os.nice(0) + NICENESS)
            fcntl(writer.stdin, F_SETPIPE_SZ, PIPE_BYTES)

    def tap(self, topic: str, msgtype: str, latched: bool = False) -> Tap:
        channel, keep = (topic, msgtype), self._messages.append

        def record(raw: bytes, now: int) -> None:
            keep((channel, now, raw))

        def record_latched(raw: bytes, now: int) -> None:
            record(raw, now)
            self._latched[record] = channel, raw

        return record_latched if latched else record

    def tick(self, now: int) -> None:
        if self._timer.due(now):
            self._watch_arming(now)
            self._end_batch()
            number = self._batch.number + 1 if self._batch else 1
            self._batch = Batch(number, list(self._latched.values()), self._messages)
            self._pass_on_reports()
        if self._backlog:
            self._send()

    def close(self) -> None:
        """A writer that needs longer goes on by itself."""
        if self._to_writer.closed:
            return
        self._end_batch()
        self._send()
        self._to_writer.close()
        with suppress(subprocess.TimeoutExpired):
            self.writer.wait(CLOSING_TIME_S)
        self._pass_on_reports()
        self._from_writer.close()

    def _watch_arming(self, now: int) -> None:
        """Where nothing tells of the arming, the aircraft may fly from its first pose on."""
        if (armed := self._chain.armed(now)) is not None:
            self._flying, self._arming_known = armed, True
        elif not self._arming_known and self._chain.state is State.READY:
            self._flying = True

    def _end_batch(self) -> None:
        if not self._batch:
            return
        if len(self._backlog) < MAX_BACKLOG:
            self._backlog += pickle.dumps(self._batch._replace(flying=self._flying))
        else:
            self._notices.announce(Subject.RECORDER, Level.WARN, SLOW)
        self._messages.clear()

    def _send(self) -> None:
        try:
            del self._backlog[: os.write(self._to_writer.fileno(), self._backlog)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._backlog.clear()
            if code := self.writer.poll():
                text = f"the recorder has stopped with code {code}; restart the launch"
                self._notices.announce(Subject.RECORDER, Level.WARN, text)

    def _pass_on_reports(self) -> None:
        """Each of the writer's lines begins with a level. Anything else is a traceback."""
        for line in (self._from_writer.read() or b"").decode(errors="replace").splitlines():
            level, _, text = line.partition(" ")
            if level == Level.WARN.name:
                self._notices.announce(Subject.RECORDER, Level.WARN, text)
            elif level == Level.OK.name:
                self._notices.withdraw(Subject.RECORDER)
                self._notices.log(Level.OK, text)
            else:
                self._notices.log(Level.ERROR, line)

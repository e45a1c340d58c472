"""The recorder's own process:  writer FOLDER MAX_GB

It alone waits for the disk. It reads a preamble, and then batches until the pipe closes, so it also
finishes the file of a node that was killed. It prints a line whenever it has something new to say.
"""

import pickle
import signal
import sys
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from ...events import Level
from ...wire.preamble import MSGTYPE, TOPIC, Preamble
from .batch import BATCHES_PER_SECOND, Batch
from .flight_file import FlightFile
from .folder import Folder

# In batches. Autopilots report their arming once a second, so one more second is kept.
BEFORE_ARMING, AFTER_DISARMING = 31 * BATCHES_PER_SECOND, 5 * BATCHES_PER_SECOND
# Room for the data that the library still holds, and for the index that ends a file.
HEADROOM_BYTES, HEADROOM_SHARE = 2_000_000, 0.02
NO_LIBRARY = (
    'flights are not recorded: add mcap>=1.5 as in docs/install.md, or set record.folder: ""'
)


class Flights:
    """Decides when a file begins and ends."""

    def __init__(
        self, folder: Folder, preamble: Preamble, say: Callable[[Level, str], None]
    ) -> None:
        self._folder, self._preamble, self._say = folder, preamble, say
        self._recent: deque[Batch] = deque(maxlen=BEFORE_ARMING)
        self._file: FlightFile | None = None
        self._number = self._last_wanted = self._next_try = self._room = 0

    def add(self, batch: Batch) -> None:
        try:
            self._add(batch)
        except OSError as error:
            self._say(Level.WARN, f"cannot record to {self._folder.path}: {error.strerror}")
            if self._file:
                # Not so soon as to litter the folder, and before the batches in memory are gone.
                self._next_try = batch.number + BEFORE_ARMING // 2
            with suppress(OSError):
                self.close()

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _add(self, batch: Batch) -> None:
        skipped, self._number = batch.number != self._number + 1, batch.number
        if batch.flying:
            self._last_wanted = batch.number + AFTER_DISARMING
        # A replay would blame the sensors for a hole, and an open file cannot be deleted for room.
        if skipped or (self._file and self._file.size > self._folder.max_bytes // 2):
            self._recent.clear()
            self.close()
        self._recent.append(batch)
        wanted = batch.number <= self._last_wanted
        if self._file and wanted:
            self._write(self._file, batch)
        elif self._file:
            self.close()
        elif batch.number < self._next_try:
            return
        elif wanted:
            self._folder.check()
            self._begin_file()
        if batch.number % BATCHES_PER_SECOND == 0:
            self._each_second()

    def _each_second(self) -> None:
        self._folder.check()
        if self._file:
            self._file.sync()
            self._say(Level.OK, f"recording {self._file.path}")
        else:
            self._say(Level.OK, f"the next flight will be recorded in {self._folder.path}")

    def _begin_file(self) -> None:
        self._file, self._room = FlightFile(self._folder.next_path()), 0
        start = next((time for batch in self._recent for _, time, _ in batch.messages), 0)
        opening = [((TOPIC, MSGTYPE), self._preamble.encode()), *self._recent[0].latched]
        self._file.write((channel, start, raw) for channel, raw in opening)
        for batch in self._recent:
            self._write(self._file, batch)

    def _write(self, file: FlightFile, batch: Batch) -> None:
        needed = int(file.size * (1 + HEADROOM_SHARE)) + HEADROOM_BYTES
        if needed > self._room:
            self._room = self._folder.make_room(file.path, needed)
        file.write(batch.messages)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    said = ""

    def say(level: Level, text: str) -> None:
        nonlocal said
        if text != said:
            said = text
            with suppress(BrokenPipeError):
                print(f"{level.name} {text}")

    try:
        from mcap.writer import Writer

        _ = Writer.flush
    except (ImportError, AttributeError):
        say(Level.WARN, NO_LIBRARY)
        return
    path, max_gb = sys.argv[1:]
    # A node that is killed may leave half a batch.
    with suppress(EOFError, pickle.UnpicklingError):
        preamble = pickle.load(sys.stdin.buffer)
        folder = Folder(Path(path), int(float(max_gb) * 1e9), preamble.namespace)
        with closing(Flights(folder, preamble, say)) as flights:
            while True:
                flights.add(pickle.load(sys.stdin.buffer))


if __name__ == "__main__":
    main()

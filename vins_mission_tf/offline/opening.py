"""Opens a bag, a flight recorder's file or an autopilot's log, with its settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ..settings import Settings
from ..wire import preamble
from .bags import Recording, open_bag
from .logs import Log, as_recording, is_log, log_settings, read_log


class Flight(NamedTuple):
    recording: Recording
    settings: Settings
    log: Log | None = None

    @property
    def knows_the_rig(self) -> bool:
        return bool(self.log or self.settings.context.file)


@contextmanager
def open_flight(path: Path, settings: Settings) -> Iterator[Flight]:
    """A parameter file wins over the recorder's copy. A log takes only its `guard` section."""
    if is_log(path):
        log = read_log(path)
        yield Flight(as_recording(log), log_settings(log, guard=settings.guard), log)
        return
    with open_bag(path) as recording, TemporaryDirectory() as scratch:
        if settings.context.file is None and (
            first := next(recording.messages([preamble.TOPIC]), None)
        ):
            settings = preamble.Preamble.decode(first[2]).unpack(Path(scratch))
        yield Flight(recording, settings)

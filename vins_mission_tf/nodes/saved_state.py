"""Keeps a chain's state through the death of its process, and gives it to no other flight."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..chains.chain import Chain
from ..events import Level
from ..settings import Settings
from ..version import VERSION
from .notices import Notices, Subject
from .private_file import PrivateFile, digest

# These do not describe the aircraft, so a state stays valid when they change.
TUNING = (
    *("guard.", "latch.", "covariance.", "fast_odometry.", "acceleration.", "tf.static"),
    *("barometer.", "gnss.", "setpoint.", "record.", "cloud."),
)


class SavedState:
    def __init__(
        self,
        chain: Chain,
        notices: Notices,
        domain: int,
        topics: Sequence[str],
        now: Callable[[], int],
    ) -> None:
        """`topics` are those of the chain's required inputs, after remapping."""
        self._chain, self._notices, self._now = chain, notices, now
        context = chain.settings.context
        self._file = PrivateFile(chain.name, domain, context.namespace, context.use_sim_time)
        self._aircraft = digest(_rig(chain.settings), sorted(topics))
        self._clock_publishers: Sequence[str] = []
        chain.save = self._write

    def restore(self, now: int, clock_publishers: Sequence[str]) -> None:
        """Gives the chain what an earlier process saved on this flight, if there is anything."""
        self._clock_publishers = clock_publishers
        try:
            saved = self._file.read()
            if saved is None:
                return
            if saved.get("release") != VERSION:
                self._notices.log(Level.OK, "saved state is not used: another release wrote it")
            elif saved["aircraft"] != self._aircraft:
                self._notices.log(Level.OK, "saved state is not used: the parameters have changed")
            elif not clock_publishers or self._same_run(saved["clock"], saved["time"], now):
                self._chain.restore(saved["state"])
        except Exception as error:
            self._notices.log(Level.WARN, f"saved state is not used: {self._file.path}: {error!r}")

    def _same_run(self, clock_publishers: Sequence[str], then: int, now: int) -> bool:
        """A new simulation or play of a bag has a new /clock publisher, or has turned time back."""
        return then <= now and not set(clock_publishers).isdisjoint(self._clock_publishers)

    def _write(self, state: Mapping[str, object]) -> None:
        header = {"release": VERSION, "aircraft": self._aircraft, "clock": self._clock_publishers}
        try:
            self._file.write({**header, "time": self._now(), "state": dict(state)})
        except (OSError, TypeError, ValueError) as error:
            text = f"state cannot be saved, so a restart in flight would lose the frame: {error}"
            self._notices.announce(Subject.SAVED_STATE, Level.WARN, text)
        else:
            self._notices.withdraw(Subject.SAVED_STATE)


def _rig(settings: Settings) -> list[object]:
    """The parameters that describe the aircraft, with a file's content in place of its name."""
    described: list[object] = []
    for name, value, _ in settings.parameters():
        if isinstance(value, Path) and value.is_file() and not name.startswith("pico."):
            with suppress(OSError):
                value = value.read_bytes()
        if not name.startswith(TUNING):
            described.append((name, value))
    return described

"""A headset's devices come on a topic each, with one stamp. One TF message serves them all."""

from collections.abc import Callable

from ..samples import Transforms


class TfBatch:
    def __init__(self, send: Callable[[Transforms], None]) -> None:
        self._send = send
        self._held: Transforms | None = None

    def add(self, new: Transforms) -> None:
        held = self._held
        if held and held.stamp == new.stamp:
            new = Transforms(new.stamp, held.links + new.links, [*held.rows, *new.rows])
        else:
            self.flush()
        self._held = new

    def flush(self) -> None:
        if self._held:
            self._send(self._held)
            self._held = None

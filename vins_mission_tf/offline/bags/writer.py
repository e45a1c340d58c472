"""Writes a rosbag2 folder: sqlite3 with version 8 metadata, the newest form that Humble reads."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...ports import Delivery
from .messages import typestore_with

METADATA_VERSION: Any = 8
BATCH = 500  # messages; SQLite is quicker while its code stays in the processor's cache
DEPTH, FOREVER = 10, (9223372036, 854775807)  # as rmw writes an unlimited duration


class BagWriter(ExitStack):
    def __init__(self, path: Path) -> None:
        from rosbags.rosbag2 import Writer

        super().__init__()
        path.parent.mkdir(parents=True, exist_ok=True)
        # rosbags takes the path for a URI, so it must not see a #, ? or % in a folder's name.
        folder = Path(self.enter_context(TemporaryDirectory()), "folder")
        folder.symlink_to(path.parent.absolute())
        self._writer = self.enter_context(Writer(folder / path.name, version=METADATA_VERSION))
        self._connections: dict[str, Any] = {}
        self._waiting: list[tuple[Any, int, bytes]] = []
        self.callback(self._flush)

    def topic(
        self, name: str, msgtype: str, delivery: Delivery = Delivery.RELIABLE
    ) -> Callable[[int, bytes], None]:
        """Returns the function that writes a message: it takes the time in ns, and the bytes."""
        if name not in self._connections:
            self._connections[name] = self._writer.add_connection(
                name,
                msgtype,
                typestore=typestore_with(msgtype),
                offered_qos_profiles=_qos(delivery),
            )
        connection, waiting = self._connections[name], self._waiting

        def write(time: int, raw: bytes) -> None:
            waiting.append((connection, time, raw))
            if len(waiting) >= BATCH:
                self._flush()

        return write

    def _flush(self) -> None:
        for message in self._waiting:
            self._writer.write(*message)
        self._waiting.clear()


def _qos(delivery: Delivery) -> list[Any]:
    """Without a profile, a player is reliable and volatile."""
    from rosbags.interfaces import (
        Qos,
        QosDurability,
        QosHistory,
        QosLiveliness,
        QosReliability,
        QosTime,
    )

    if delivery is Delivery.RELIABLE:
        return []
    latched, forever = delivery is Delivery.LATCHED, QosTime(*FOREVER)
    reliability = QosReliability.RELIABLE if latched else QosReliability.BEST_EFFORT
    durability = QosDurability.TRANSIENT_LOCAL if latched else QosDurability.VOLATILE
    liveliness = QosLiveliness.AUTOMATIC, forever
    return [
        Qos(
            QosHistory.KEEP_LAST,
            DEPTH,
            reliability,
            durability,
            forever,
            forever,
            *liveliness,
            False,
        )
    ]

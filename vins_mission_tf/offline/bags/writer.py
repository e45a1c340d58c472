"""Writes a rosbag2 folder: sqlite3 with version 8 metadata, the newest form that Humble reads."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...ports import Delivery
from .messages import typestore_with

METADATA_VERSION: Any = 8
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
        self._topics: dict[str, Callable[[int, bytes], None]] = {}

    def topic(
        self, name: str, msgtype: str, delivery: Delivery = Delivery.RELIABLE
    ) -> Callable[[int, bytes], None]:
        """Returns the function that writes a message: it takes the time in ns, and the bytes."""
        if name not in self._topics:
            connection = self._writer.add_connection(
                name,
                msgtype,
                typestore=typestore_with(msgtype),
                offered_qos_profiles=_qos(delivery),
            )
            self._topics[name] = partial(self._writer.write, connection)
        return self._topics[name]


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

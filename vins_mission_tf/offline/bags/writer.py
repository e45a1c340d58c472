"""Writes sqlite3 with version 8 metadata, the newest form that Humble can still read."""

import os
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Any
from urllib.parse import quote

from rosbags import interfaces as ros
from rosbags.rosbag2 import CompressionMode, StoragePlugin, Writer
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ...ports import Delivery

# Old versions of SQLite take 999 values in one statement.
BATCH = 999
INSERT = "INSERT INTO messages (topic_id, timestamp, data) VALUES "

# px4_msgs is in no ROS distribution, so rosbags does not know it.
VEHICLE_ODOMETRY = """uint64 timestamp
uint64 timestamp_sample
uint8 pose_frame
float32[3] position
float32[4] q
uint8 velocity_frame
float32[3] velocity
float32[3] angular_velocity
float32[3] position_variance
float32[3] orientation_variance
float32[3] velocity_variance
uint8 reset_counter
int8 quality
"""


class _Storage(Sqlite3Writer):
    def __init__(self, path: Path, compression: CompressionMode) -> None:
        # rosbags puts the path into a URI as it is, where #, ? and % would name another file.
        super().__init__(Path(quote(os.fsencode(path))), compression)
        self.path = path / f"{path.name}.db3"
        # An unfinished bag is thrown away whole, so it needs no journal.
        self.conn.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")


class BagWriter:
    def __init__(self, path: Path) -> None:
        self._writer = Writer(path, version=8)
        self._writer.STORAGE_PLUGINS = {StoragePlugin.SQLITE3: _Storage}
        self._types = get_typestore(Stores.ROS2_HUMBLE)
        self._types.register(get_types_from_msg(VEHICLE_ODOMETRY, "px4_msgs/msg/VehicleOdometry"))
        self._topics: dict[str, int] = {}
        self._values: list[Any] = []

    def __enter__(self) -> "BagWriter":
        self._writer.open()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if error:
            self._writer.abort()
            return
        with ExitStack() as stack:
            stack.push(self._writer)
            self._flush()

    def topic(
        self, name: str, msgtype: str, delivery: Delivery = Delivery.RELIABLE
    ) -> Callable[[int, bytes], None]:
        """What to call with each message's time and bytes."""
        if name not in self._topics:
            # Without a profile, a player is reliable and volatile.
            profiles = [] if delivery is Delivery.RELIABLE else [_qos(delivery)]
            connection = self._writer.add_connection(
                name, msgtype, typestore=self._types, offered_qos_profiles=profiles
            )
            self._topics[name] = connection.id
        number, values = self._topics[name], self._values

        def write(time: int, raw: bytes) -> None:
            values.extend((number, time, raw))
            if len(values) >= BATCH:
                self._flush()

        return write

    def _flush(self) -> None:
        """What `Writer.write` does, for many rows at once, which is faster."""
        writer, values = self._writer, self._values
        if values and isinstance(writer.storage, _Storage):
            numbers, times = values[::3], values[1::3]
            writer.storage.cursor.execute(INSERT + ",".join(["(?,?,?)"] * len(times)), values)
            for number, count in Counter(numbers).items():
                writer.counts[number] += count
            writer.min_timestamp = min(writer.min_timestamp, *times)
            writer.max_timestamp = max(writer.max_timestamp, *times)
            values.clear()


def _qos(delivery: Delivery) -> ros.Qos:
    forever = ros.QosTime(9223372036, 854775807)
    latched, best_effort = delivery is Delivery.LATCHED, delivery is Delivery.BEST_EFFORT
    return ros.Qos(
        history=ros.QosHistory.KEEP_LAST,
        depth=10,
        reliability=ros.QosReliability.BEST_EFFORT if best_effort else ros.QosReliability.RELIABLE,
        durability=ros.QosDurability.TRANSIENT_LOCAL if latched else ros.QosDurability.VOLATILE,
        deadline=forever,
        lifespan=forever,
        liveliness=ros.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=forever,
        avoid_ros_namespace_conventions=False,
    )

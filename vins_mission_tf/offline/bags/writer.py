"""Writes sqlite3 with version 8 metadata, the newest form that Humble can still read."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType

from rosbags import interfaces as ros
from rosbags.rosbag2 import Writer
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ...ports import Delivery

BATCH = 2048
INSERT = "INSERT INTO messages (topic_id, timestamp, data) VALUES (?, ?, ?)"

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


class BagWriter:
    def __init__(self, path: Path) -> None:
        self._writer = Writer(path, version=8)
        self._types = get_typestore(Stores.ROS2_HUMBLE)
        self._types.register(get_types_from_msg(VEHICLE_ODOMETRY, "px4_msgs/msg/VehicleOdometry"))
        self._topics: dict[str, int] = {}
        self._rows: list[tuple[int, int, bytes]] = []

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
            connection = self._writer.add_connection(
                name, msgtype, typestore=self._types, offered_qos_profiles=[_qos(delivery)]
            )
            self._topics[name] = connection.id
        number, rows = self._topics[name], self._rows

        def write(time: int, raw: bytes) -> None:
            rows.append((number, time, raw))
            if len(rows) >= BATCH:
                self._flush()

        return write

    def _flush(self) -> None:
        """What `Writer.write` does, for many rows at once, which is faster."""
        writer, rows = self._writer, self._rows
        if rows and isinstance(writer.storage, Sqlite3Writer):
            writer.storage.cursor.executemany(INSERT, rows)
            numbers, times, _ = zip(*rows, strict=True)
            for number, count in Counter(numbers).items():
                writer.counts[number] += count
            writer.min_timestamp = min(writer.min_timestamp, *times)
            writer.max_timestamp = max(writer.max_timestamp, *times)
            rows.clear()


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

"""Writes a rosbag2 folder: sqlite3 with version 8 metadata, the newest form that Humble can read.

rosbags' writer takes one row a call, which is slow, and cannot open a path with #, ? or % in it.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from types import TracebackType
from typing import Any

import yaml

from ...ports import Delivery
from .messages import RosbagsMessages

METADATA_VERSION = 8
MAX_VALUES = 999  # old versions of SQLite take no more in one statement
INSERT = "INSERT INTO messages (topic_id, timestamp, data) VALUES "
# An unfinished bag is thrown away, so it needs no journal. Large pages save time.
SCHEMA = """
PRAGMA page_size = 65536;
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE schema(schema_version INTEGER PRIMARY KEY, ros_distro TEXT NOT NULL);
CREATE TABLE metadata(
  id INTEGER PRIMARY KEY, metadata_version INTEGER NOT NULL, metadata TEXT NOT NULL);
CREATE TABLE topics(
  id INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL,
  serialization_format TEXT NOT NULL, offered_qos_profiles TEXT NOT NULL,
  type_description_hash TEXT NOT NULL);
CREATE TABLE message_definitions(
  id INTEGER PRIMARY KEY, topic_type TEXT NOT NULL, encoding TEXT NOT NULL,
  encoded_message_definition TEXT NOT NULL, type_description_hash TEXT NOT NULL);
CREATE TABLE messages(
  id INTEGER PRIMARY KEY, topic_id INTEGER NOT NULL, timestamp INTEGER NOT NULL,
  data BLOB NOT NULL);
CREATE INDEX timestamp_idx ON messages (timestamp ASC);
INSERT INTO schema VALUES (4, 'humble');
"""

# The numbers of rmw's QoS policies.
KEEP_LAST, AUTOMATIC = 1, 1
RELIABLE, BEST_EFFORT = 1, 2
TRANSIENT_LOCAL, VOLATILE = 1, 2
FOREVER = "{sec: 9223372036, nsec: 854775807}"


class BagWriter:
    def __init__(self, path: Path) -> None:
        self.messages = RosbagsMessages()
        self._file = path / f"{path.name}.db3"
        self._topics: dict[str, dict[str, str]] = {}
        self._hashes: dict[str, str] = {}
        self._counts: Counter[int] = Counter()
        self._values: list[Any] = []

    def __enter__(self) -> "BagWriter":
        self._file.parent.mkdir(parents=True)
        self._database = sqlite3.connect(self._file.absolute())
        self._database.executescript(SCHEMA)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        with closing(self._database) as database:
            if error:
                return
            self._flush()
            metadata = yaml.safe_dump(self._metadata())
            database.execute("INSERT INTO metadata VALUES (1, ?, ?)", (METADATA_VERSION, metadata))
            database.commit()
        nested = "".join(f"  {line}\n" for line in metadata.splitlines())
        self._file.with_name("metadata.yaml").write_text(f"rosbag2_bagfile_information:\n{nested}")

    def topic(
        self, name: str, msgtype: str, delivery: Delivery = Delivery.RELIABLE
    ) -> Callable[[int, bytes], None]:
        """Returns the function that writes a message: it takes the time in ns, and the bytes."""
        if name not in self._topics:
            self._add_topic(name, msgtype, delivery)
        number, values = list(self._topics).index(name) + 1, self._values

        def write(time: int, raw: bytes) -> None:
            values.extend((number, time, raw))
            if len(values) >= MAX_VALUES:
                self._flush()

        return write

    def _add_topic(self, name: str, msgtype: str, delivery: Delivery) -> None:
        if msgtype not in self._hashes:
            text, self._hashes[msgtype] = self.messages.definition(msgtype)
            self._database.execute(
                "INSERT INTO message_definitions VALUES (NULL, ?, 'ros2msg', ?, ?)",
                (msgtype, text, self._hashes[msgtype]),
            )
        self._topics[name] = {
            "name": name,
            "type": msgtype,
            "serialization_format": "cdr",
            "offered_qos_profiles": _qos(delivery),
            "type_description_hash": self._hashes[msgtype],
        }
        self._database.execute(
            "INSERT INTO topics VALUES (NULL, :name, :type, :serialization_format,"
            " :offered_qos_profiles, :type_description_hash)",
            self._topics[name],
        )

    def _flush(self) -> None:
        if numbers := self._values[::3]:
            self._database.execute(INSERT + ",".join(["(?,?,?)"] * len(numbers)), self._values)
            self._counts.update(numbers)
            self._values.clear()

    def _metadata(self) -> dict[str, object]:
        start, end = (
            self._database.execute(f"SELECT {edge}(timestamp) FROM messages").fetchone()[0] or 0
            for edge in ("min", "max")
        )

        def extent() -> dict[str, object]:
            return {
                "starting_time": {"nanoseconds_since_epoch": start},
                "duration": {"nanoseconds": end - start},
                "message_count": self._counts.total(),
            }

        return {
            "version": METADATA_VERSION,
            "storage_identifier": "sqlite3",
            "relative_file_paths": [self._file.name],
            "files": [{"path": self._file.name, **extent()}],
            **extent(),
            "topics_with_message_count": [
                {"topic_metadata": topic, "message_count": self._counts[number]}
                for number, topic in enumerate(self._topics.values(), 1)
            ],
            "compression_format": "",
            "compression_mode": "",
            "custom_data": None,
            "ros_distro": "humble",
        }


def _qos(delivery: Delivery) -> str:
    """As YAML. Without a profile, a player is reliable and volatile."""
    if delivery is Delivery.RELIABLE:
        return ""
    reliability = BEST_EFFORT if delivery is Delivery.BEST_EFFORT else RELIABLE
    durability = TRANSIENT_LOCAL if delivery is Delivery.LATCHED else VOLATILE
    return (
        f"- {{history: {KEEP_LAST}, depth: 10, reliability: {reliability}, "
        f"durability: {durability}, deadline: {FOREVER}, lifespan: {FOREVER}, "
        f"liveliness: {AUTOMATIC}, liveliness_lease_duration: {FOREVER}, "
        "avoid_ros_namespace_conventions: false}"
    )

"""One file of a recording."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MAX_TIME_NS = 2**31 * 10**9  # a ROS 2 stamp holds its seconds in an int32
# A bag that is cut short counts as damaged if less than this part of it is left.
MIN_KEPT = 0.5
MAX_PADDING_BYTES, MAX_PADDING_PART = 8192, 0.01

Message = tuple[str, int, bytes]
"""Topic, receipt time in nanoseconds, and CDR bytes."""


@dataclass
class Part:
    """`topics` gives each topic's type. `start` and `end` are receipt times in nanoseconds.

    `loss` says what is missing from the file, if anything. It is `damaged` if that is more than
    the end that a power cut takes. `counts` are the messages that its index promises, by topic.
    """

    topics: dict[str, str]
    start: int
    end: int
    read: Callable[[Collection[str]], Iterator[Message]]
    loss: str = ""
    damaged: bool = False
    counts: Counter[str] = field(default_factory=Counter)

    def lose(self, unread: int, size: int, how: str) -> None:
        """Notes bytes that are in the file and cannot be read, if they are more than padding."""
        if unread > max(MAX_PADDING_BYTES, MAX_PADDING_PART * size):
            self.loss, self.damaged = f"{how} in its last {unread / size:.0%}", True


def size_without_zeros(path: Path) -> int:
    """A disk that loses its power may leave zeros in place of a file's end."""
    with path.open("rb") as file:
        end = file.seek(0, 2)
        while end:
            start = file.seek(max(end - (1 << 20), 0))
            if content := file.read(end - start).rstrip(b"\0"):
                return start + len(content)
            end = start
    return 0


def full_name(topic: str) -> str:
    """With exactly one leading slash."""
    return "/" + topic.lstrip("/")


def indexed_part(reader: Any) -> Part:
    """From an open reader of rosbags, of ROS 1 or 2."""
    names = {c.id: full_name(c.topic) for c in reader.connections}

    def read(topics: Collection[str]) -> Iterator[Message]:
        wanted = [c for c in reader.connections if names[c.id] in topics]
        for connection, receipt, raw in reader.messages(wanted):
            yield names[connection.id], receipt, raw

    part = Part({}, min(reader.start_time, reader.end_time), reader.end_time, read)
    for connection in reader.connections:
        part.topics[names[connection.id]] = connection.msgtype
        part.counts[names[connection.id]] += connection.msgcount
    return part

"""rosbag2's sqlite3 files. They are read directly, since rosbags refuses one that is cut short."""

import shutil
import sqlite3
import struct
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from .part import Message, Part, absolute


def open_sqlite(path: Path, stack: ExitStack) -> Part:
    # After a power loss the last messages are in a log, which SQLite merges only if it may write.
    logs = [log for kind in ("wal", "journal") if (log := Path(f"{path}-{kind}")).exists()]
    if logs:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        for file in (path, *logs):
            shutil.copyfile(file, scratch / file.name)
        path = scratch / path.name
    uri = path.absolute().as_uri() + ("" if logs else "?immutable=1")
    database = stack.enter_context(closing(sqlite3.connect(uri, uri=True)))
    # Makes SQLite put up with a file that is shorter than its header says.
    database.execute("PRAGMA writable_schema = ON")
    rows = database.execute("SELECT id, name, type FROM topics").fetchall()
    names = {number: absolute(name) for number, name, _ in rows}
    whole = _is_whole(path)

    def read(topics: Collection[str]) -> Iterator[Message]:
        wanted = ",".join(str(int(number)) for number, name in names.items() if name in topics)
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({wanted})"
        for number, receipt, raw in database.execute(f"{query} ORDER BY {order}"):
            yield names[number], receipt, raw

    def edge(direction: str) -> int:
        query = f"SELECT timestamp FROM messages ORDER BY {order} {direction} LIMIT 1"
        return int((database.execute(query).fetchone() or [0])[0])

    order = "timestamp" if whole else "id"
    start = edge("ASC")
    topics = {absolute(name): msgtype for _, name, msgtype in rows}
    return Part(topics, start, edge("DESC") if whole else start, read, "" if whole else "cut short")


def _is_whole(path: Path) -> bool:
    with path.open("rb") as file:
        page_size, pages = struct.unpack(">16xH10xI", file.read(32))
    return bool(path.stat().st_size >= page_size * pages)

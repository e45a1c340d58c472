"""rosbag2's sqlite3 files. They are read directly, since rosbags refuses one that is cut short."""

import os
import shutil
import sqlite3
import struct
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from .part import MAX_TIME_NS, MIN_KEPT, Message, Part, full_name


def open_sqlite(path: Path, stack: ExitStack) -> Part:
    # After a power loss the last messages are in a log, which SQLite merges only if it may write.
    logs = [log for kind in ("wal", "journal") if (log := Path(f"{path}-{kind}")).exists()]
    size, stated_size = _sizes(path)
    whole = size >= stated_size
    if logs or not whole:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        for file in (path, *logs):
            shutil.copyfile(file, scratch / file.name)
        path = scratch / path.name
        if not (whole or logs):
            os.truncate(path, size)
    uri = path.absolute().as_uri() + ("" if logs else "?immutable=1")
    database = stack.enter_context(closing(sqlite3.connect(uri, uri=True)))
    # Makes SQLite put up with a file that is shorter than its header says.
    database.execute("PRAGMA writable_schema = ON")
    rows = database.execute("SELECT id, name, type FROM topics").fetchall()
    names = {number: full_name(name) for number, name, _ in rows}

    def read(topics: Collection[str]) -> Iterator[Message]:
        wanted = ",".join(str(int(number)) for number, name in names.items() if name in topics)
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({wanted})"
        for number, receipt, raw in database.execute(f"{query} ORDER BY {order}"):
            yield names[number], receipt, raw

    def edge(direction: str, sign: str = "") -> int:
        possible = f"{sign}timestamp BETWEEN 0 AND {MAX_TIME_NS}"
        query = (
            f"SELECT timestamp FROM messages WHERE {possible} ORDER BY {order} {direction} LIMIT 1"
        )
        return int((database.execute(query).fetchone() or [0])[0])

    topics = {full_name(name): msgtype for _, name, msgtype in rows}
    if whole:
        order = "timestamp"
        with suppress(sqlite3.DatabaseError):
            return Part(topics, edge("ASC"), edge("DESC"), read)
    # The plus keeps SQLite from using its index, which such a file may lack.
    order = "id"
    start, loss = edge("ASC", "+"), "" if whole else "cut short"
    return Part(topics, start, start, read, loss, size < MIN_KEPT * stated_size)


def _sizes(path: Path) -> tuple[int, int]:
    """Bytes in whole pages (SQLite would pad a partial one), and bytes that the header states."""
    with path.open("rb") as file:
        magic, page_size, pages = struct.unpack(">16sH10xI", file.read(32).ljust(32))
    if magic != b"SQLite format 3\0":
        raise ValueError("it is not an SQLite file")
    # A page size of 1 stands for 65536.
    page_size, size = page_size if page_size > 1 else 65536, path.stat().st_size
    return size - size % page_size, page_size * pages

"""MCAP files. One that was never closed is given an ending, in a scratch copy."""

import io
import struct
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from rosbags.rosbag2.storage_mcap import McapReader

from .compression import decompress_prefix
from .part import Message, Part, absolute

MAGIC = b"\x89MCAP0\r\n"
ENDING = b"\x02" + struct.pack("<Q", 20) + bytes(20) + MAGIC
CHUNK, DATA_END = 0x06, 0x0F
RECORD = struct.Struct("<BQ")
CHUNK_HEAD = struct.Struct("<28xI")


def open_mcap(path: Path, stack: ExitStack) -> Part:
    loss = ""
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise ValueError("it is empty" if not file.tell() else "it is not an MCAP file")
        file.seek(-len(MAGIC), io.SEEK_END)
        if file.read() != MAGIC:
            path, loss = Path(stack.enter_context(TemporaryDirectory()), path.name), "cut short"
            file.seek(len(MAGIC))
            with path.open("wb") as copy:
                copy.write(MAGIC)
                _copy_whole_records(file, copy)
                copy.write(ENDING)
    reader = McapReader(path)
    reader.open()
    stack.callback(reader.close)

    def read(topics: Collection[str]) -> Iterator[Message]:
        names = {c.id: absolute(c.topic) for c in reader.connections}
        wanted = [c for c in reader.connections if names[c.id] in topics]
        messages = reader.messages if reader.chunks else reader.messages_scan
        for connection, receipt, raw in messages(wanted):
            yield names[connection.id], receipt, raw

    topics = {absolute(c.topic): c.msgtype for c in reader.connections}
    end = reader.metadata.end_time
    return Part(topics, min(reader.metadata.start_time, end), end, read, loss)


def _copy_whole_records(source: BinaryIO, copy: BinaryIO) -> None:
    start = source.tell()
    end = source.seek(0, io.SEEK_END)
    source.seek(start)
    while len(head := source.read(RECORD.size)) == RECORD.size:
        kind, size = RECORD.unpack(head)
        if not 0 < kind < DATA_END:
            return
        body = source.read(min(size, end - source.tell()))
        if len(body) == size:
            copy.write(head + body)
        elif kind == CHUNK and len(body) >= CHUNK_HEAD.size:
            name_end = CHUNK_HEAD.size + CHUNK_HEAD.unpack_from(body)[0]
            compression = body[CHUNK_HEAD.size : name_end].decode(errors="replace")
            records = decompress_prefix(compression, body[name_end + 8 :])
            _copy_whole_records(io.BytesIO(records), copy)

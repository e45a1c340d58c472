"""MCAP files. One without an index, as after a power loss, is read record by record."""

import io
import struct
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO
from zlib import crc32

from .compression import decompress_prefix
from .part import Message, Part, full_name, indexed_part

MAGIC = b"\x89MCAP0\r\n"
SCHEMA, CHANNEL, MESSAGE, CHUNK, CHUNK_INDEX, DATA_END = 0x03, 0x04, 0x05, 0x06, 0x08, 0x0F
RECORD = struct.Struct("<BQ")  # kind, size
FOOTER = struct.Struct("<Q12x8s")  # where the summary starts, magic
ID, CHANNEL_HEAD = struct.Struct("<H"), struct.Struct("<HH")  # own id, schema's id
MESSAGE_HEAD = struct.Struct("<H4xQ8x")  # channel's id, receipt time
CHUNK_HEAD = struct.Struct("<24xII")  # CRC, length of the compression's name
MESSAGE_INDEXES = slice(32, 36)  # where a chunk's index has the size of its list of them


def open_mcap(path: Path, stack: ExitStack) -> Part:
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise ValueError("it is empty" if not file.tell() else "it is not an MCAP file")
        file.seek(max(path.stat().st_size - FOOTER.size, 0))
        summary, magic = FOOTER.unpack(file.read().ljust(FOOTER.size))
        if magic != MAGIC:
            return _unindexed(path, loss="cut short")
        file.seek(summary)
        chunks = [body for kind, body, _ in _plain_records(file) if kind == CHUNK_INDEX]
    if summary and chunks and all(any(body[MESSAGE_INDEXES]) for body in chunks):
        return _indexed(path, stack)
    return _unindexed(path, loss="")


def _indexed(path: Path, stack: ExitStack) -> Part:
    from rosbags.rosbag2 import Reader, ReaderError

    try:
        return indexed_part(stack.enter_context(Reader(path)))
    except (ReaderError, KeyError):  # One schema of an unknown encoding is enough.
        return _unindexed(path, loss="")


def _unindexed(path: Path, loss: str) -> Part:
    """rosbags refuses such a file if it has no ending, or if one message is out of order."""
    size = path.stat().st_size
    types: dict[int, str] = {}
    names: dict[int, str] = {}

    def records() -> Iterator[tuple[int, bytes]]:
        with path.open("rb") as file:
            file.seek(len(MAGIC))
            yield from _data_records(file)
            # In a whole file, only the summary follows.
            file.seek(-RECORD.size, io.SEEK_CUR)
            if file.read(1) != bytes([DATA_END]):
                part.lose(size - file.tell() - RECORD.size, size, "unreadable")

    def read(topics: Collection[str]) -> Iterator[Message]:
        for kind, body in records():
            if kind == MESSAGE:
                channel, receipt = MESSAGE_HEAD.unpack_from(body)
                if names.get(channel) in topics:
                    yield names[channel], receipt, body[MESSAGE_HEAD.size :]

    part = Part({}, 0, 0, read, loss)
    for kind, body in records():
        if kind == MESSAGE:
            _, receipt = MESSAGE_HEAD.unpack_from(body)
            part.start, part.end = min(part.start or receipt, receipt), max(part.end, receipt)
        elif kind == SCHEMA:
            types[ID.unpack_from(body)[0]] = _string(body, ID.size)
        elif kind == CHANNEL:
            channel, schema = CHANNEL_HEAD.unpack_from(body)
            names[channel] = full_name(_string(body, CHANNEL_HEAD.size))
            part.topics[names[channel]] = types.get(schema, "no type")
    return part


def _string(body: bytes, offset: int) -> str:
    length = int.from_bytes(body[offset : offset + 4], "little")
    return body[offset + 4 : offset + 4 + length].decode(errors="replace")


def _plain_records(file: BinaryIO) -> Iterator[tuple[int, bytes, bool]]:
    """Each record's kind and body, and whether the body is all there."""
    start = file.tell()
    end = file.seek(0, io.SEEK_END)
    file.seek(start)
    while len(head := file.read(RECORD.size)) == RECORD.size:
        kind, size = RECORD.unpack(head)
        if not 0 < kind < DATA_END:
            return
        body = file.read(min(size, end - file.tell()))
        yield kind, body, len(body) == size


def _data_records(file: BinaryIO, in_chunk: bool = False) -> Iterator[tuple[int, bytes]]:
    """The whole records, with those that chunks hold in place of the chunks."""
    for kind, body, whole in _plain_records(file):
        if kind == CHUNK and not in_chunk and len(body) >= CHUNK_HEAD.size:
            checksum, length = CHUNK_HEAD.unpack_from(body)
            name_end = CHUNK_HEAD.size + length
            compression = body[CHUNK_HEAD.size : name_end].decode(errors="replace")
            content = decompress_prefix(compression, body[name_end + 8 :])
            if whole and checksum not in (0, crc32(content)):
                raise ValueError("a chunk's checksum is wrong")
            yield from _data_records(io.BytesIO(content), in_chunk=True)
        elif whole:
            yield kind, body

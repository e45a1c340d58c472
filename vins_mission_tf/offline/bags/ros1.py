"""ROS 1 bags, as CDR. One without its index, as after a power loss, is read record by record."""

import io
import struct
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from ...samples import SECOND
from .compression import decompress_prefix
from .part import Message, Part, full_name, indexed_part

MAGIC = b"#ROSBAG V2.0\n"
MESSAGE, CHUNK, CONNECTION = b"\x02", b"\x05", b"\x07"


def open_ros1(path: Path, stack: ExitStack) -> Part:
    from rosbags.rosbag1 import Reader, ReaderError
    from rosbags.serde import SerdeError
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise ValueError("it is not a ROS 1 bag of version 2.0")
    try:
        reader = stack.enter_context(Reader(path))
        part = indexed_part(reader)
        # Zeros in a chunk's own index hide its messages. The list of chunks still counts them.
        part.counts.clear()
        for topic, listed in reader.topics.items():
            part.counts[full_name(topic)] += listed.msgcount
        definitions = {c.msgtype: c.msgdef.data for c in reader.connections}
    except (ReaderError, AssertionError):  # rosbags asserts that the index is well formed.
        part, definitions = _unindexed(path)
    read_ros1 = part.read

    def read(topics: Collection[str]) -> Iterator[Message]:
        store = get_typestore(Stores.ROS2_HUMBLE)
        for msgtype in {part.topics[topic] for topic in topics} - store.types.keys():
            types = get_types_from_msg(definitions[msgtype], msgtype)
            store.register({name: kind for name, kind in types.items() if name not in store.types})
        for topic, receipt, raw in read_ros1(topics):
            try:
                yield topic, receipt, bytes(store.ros1_to_cdr(raw, part.topics[topic]))
            except (SerdeError, struct.error, AssertionError):
                yield topic, receipt, b""

    part.read = read
    return part


def _unindexed(path: Path) -> tuple[Part, dict[str, str]]:
    size = path.stat().st_size
    names: dict[bytes, str] = {}
    definitions: dict[str, str] = {}

    def records() -> Iterator[tuple[dict[str, bytes], bytes]]:
        with path.open("rb") as file:
            file.seek(len(MAGIC))
            yield from _records(file, part)
            part.lose(size - file.tell(), size, "unreadable")

    def read(topics: Collection[str]) -> Iterator[Message]:
        for header, data in records():
            if header["op"] == MESSAGE and names.get(header["conn"]) in topics:
                yield names[header["conn"]], _time(header), data

    part = Part({}, 0, 0, read, "cut short")
    for header, data in records():
        if header["op"] == MESSAGE:
            part.start, part.end = part.start or _time(header), _time(header)
        elif header["op"] == CONNECTION:
            fields = _fields(data)
            msgtype = fields["type"].decode().replace("/", "/msg/")
            names[header["conn"]] = full_name(header["topic"].decode())
            part.topics[names[header["conn"]]] = msgtype
            definitions[msgtype] = fields["message_definition"].decode()
    return part, definitions


def _time(header: dict[str, bytes]) -> int:
    seconds, nanoseconds = struct.unpack("<II", header["time"])
    return int(seconds * SECOND + nanoseconds)


def _sized(file: BinaryIO) -> tuple[bytes, bool]:
    """Reads a block that starts with its length. Also returns whether it was complete."""
    length = file.read(4)
    size = int.from_bytes(length, "little")
    data = file.read(size)
    return data, len(length) == 4 and len(data) == size


def _fields(block: bytes) -> dict[str, bytes]:
    stream, fields = io.BytesIO(block), {}
    while stream.tell() < len(block):
        name, _, value = _sized(stream)[0].partition(b"=")
        fields[name.decode(errors="replace")] = value
    return fields


def _records(file: BinaryIO, part: Part) -> Iterator[tuple[dict[str, bytes], bytes]]:
    while "op" in (header := _fields(_sized(file)[0])):
        data, whole = _sized(file)
        if header["op"] == CHUNK:
            method = header.get("compression", b"").decode()
            chunk = io.BytesIO(decompress_prefix(method, data))
            yield from _records(chunk, part)
            if whole and chunk.read(1):
                part.loss, part.damaged = "unreadable in the middle of a chunk", True
        elif whole:
            yield header, data

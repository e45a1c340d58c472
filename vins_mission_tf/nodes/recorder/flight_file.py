"""One MCAP file, as rosbag2 would write it."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from ...version import VERSION
from .batch import Channel, Message
from .folder import MARK

# A field whose type is another message: its package, if that is another one, and its name.
NESTED = re.compile(r"^[ \t]*(?:(\w+)/)?([A-Z]\w*)", re.MULTILINE)


class FlightFile:
    def __init__(self, path: Path) -> None:
        from mcap.writer import Writer

        self.path, self._file = path, path.open("xb")
        self._writer: Any = Writer(self._file)
        self._writer.start("ros2", f"{MARK} {VERSION}")
        self._ids: dict[Channel, int] = {}
        self._named_on_disk = False

    @property
    def size(self) -> int:
        return self._file.tell()

    def write(self, messages: Iterable[Message]) -> None:
        add, ids = self._writer.add_message, self._ids
        for channel, time, raw in messages:
            add(ids.get(channel) or self._register(channel), time, raw, time)

    def sync(self) -> None:
        """What has been written will now outlast a power cut."""
        self._writer.flush()
        os.fsync(self._file)
        if not self._named_on_disk:
            self._named_on_disk, folder = True, os.open(self.path.parent, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)

    def close(self) -> None:
        with self._file:
            self._writer.finish()
            self.sync()

    def _register(self, channel: Channel) -> int:
        topic, msgtype = channel
        schema = self._writer.register_schema(msgtype, "ros2msg", definition(msgtype).encode())
        self._ids[channel] = self._writer.register_channel(topic, "cdr", schema)
        return self._ids[channel]


@cache
def definition(msgtype: str) -> str:
    """The type's .msg file, then those of the types in it. A viewer needs them; we do not."""
    names = [msgtype.replace("/msg/", "/")]
    texts: list[str] = []
    for name in names:
        package, _, leaf = name.partition("/")
        prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
        files = (Path(prefix, "share", package, "msg", f"{leaf}.msg") for prefix in prefixes)
        text = next((file.read_text("utf-8") for file in files if file.is_file()), "")
        texts.append(f"{'=' * 80}\nMSG: {name}\n{text}" if texts else text)
        nested = (f"{other or package}/{inner}" for other, inner in NESTED.findall(text))
        names += [each for each in dict.fromkeys(nested) if each not in names]
    return "\n".join(texts)

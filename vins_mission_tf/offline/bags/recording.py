"""A bag as a whole. Its files speak for themselves, so `metadata.yaml` is never needed."""

import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ...errors import InputError
from .compression import ZSTD_MAGIC, zstd
from .mcap import open_mcap
from .part import Message, Part
from .ros1 import open_ros1
from .sqlite import open_sqlite

OPENERS = {".db3": open_sqlite, ".mcap": open_mcap, ".bag": open_ros1, ".active": open_ros1}
MAX_LISTED = 40
MAX_MESSAGE = 1_000_000


class Recording:
    """`remarks` say what could not be read, or was corrected; reading may add more."""

    def __init__(self, path: Path, parts: dict[str, Part], losses: list[str]) -> None:
        self.path, self.remarks = path, losses
        self._offset = 0
        self._parts = dict(sorted(parts.items(), key=lambda item: item[1].start))
        self.topics = {name: kind for part in parts.values() for name, kind in part.topics.items()}
        self.start = min((part.start for part in parts.values() if part.end), default=0)
        self.end = max(part.end for part in parts.values())
        losses += [f"{name} is {part.loss}" for name, part in parts.items() if part.loss]

    def correct_clock(self, offset: int) -> None:
        """From here on, every time is this much earlier."""
        self._offset, self.start, self.end = offset, self.start - offset, self.end - offset
        self.remarks.append(
            f"the recorder's clock is {offset / 1e9:+.2f} s off the sensors'; taken out"
        )

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """Other topics are passed over without being decoded."""
        for name, part in self._parts.items():
            if wanted := {topic for topic in topics if topic in part.topics}:
                yield from self._readable(name, part, wanted)

    def _readable(self, name: str, part: Part, topics: set[str]) -> Iterator[Message]:
        receipt, offset = self.start, self._offset
        try:
            for topic, recorded, raw in part.read(topics):
                receipt = recorded - offset
                yield topic, receipt, _decompressed(raw) if raw.startswith(ZSTD_MAGIC) else raw
        except InputError:
            raise
        except Exception as error:  # Each library fails in its own way on a damaged file.
            seconds = (receipt - self.start) / 1e9
            if (loss := f"{name} is unreadable after {seconds:.1f} s: {error}") not in self.remarks:
                self.remarks.append(loss)

    def error(self, problem: str) -> InputError:
        """A refusal that lists what the bag does hold."""
        listed = [f"{name} ({kind})" for name, kind in sorted(self.topics.items())]
        if len(listed) > MAX_LISTED:
            listed[MAX_LISTED:] = [f"and {len(listed) - MAX_LISTED} more"]
        holds = f"Its topics: {', '.join(listed)}" if listed else "It has no topics"
        return InputError(". ".join([f"{self.path}: {problem}", *self.remarks, holds]))


@contextmanager
def open_bag(path: Path) -> Iterator[Recording]:
    """A ROS 2 folder, its `metadata.yaml`, or one `.db3`, `.mcap`, `.zstd` or ROS 1 `.bag` file."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    folder = path.parent if path.name == "metadata.yaml" else path
    files = _files_of(folder) if folder.is_dir() else [path]
    with ExitStack() as stack:
        parts, losses = {}, _missing_files(folder, files)
        for file in files:
            try:
                parts[file.name] = _open_part(file, stack)
            except Exception as error:  # As above.
                losses.append(f"{file.name} cannot be read: {error}")
        if not parts:
            raise InputError(f"{path}: {'; '.join(losses) or 'holds no .db3, .mcap or .bag file'}")
        yield Recording(path, parts, losses)


def _decompressed(raw: bytes) -> bytes:
    """A message past the limit comes out empty, and is counted as a bad one."""
    stream = zstd.ZstdDecompressor()
    message = stream.decompress(raw, MAX_MESSAGE)
    return message if stream.eof else b""


def _files_of(folder: Path) -> list[Path]:
    """Each file once, where it is there both compressed and not."""
    files = {file.name.removesuffix(".zstd"): file for file in sorted(folder.iterdir())[::-1]}
    files = {name: folder / name if (folder / name).exists() else f for name, f in files.items()}
    return [file for name, file in files.items() if Path(name).suffix in OPENERS and name[0] != "."]


def _missing_files(folder: Path, files: list[Path]) -> list[str]:
    if not (metadata := folder / "metadata.yaml").is_file():
        return []
    listed = re.findall(r"[^\s/'\"\[,]+\.(?:db3|mcap)", metadata.read_text(errors="replace"))
    present = [file.name.removesuffix(".zstd") for file in files]
    missing = [name for name in set(listed) if not any(have.endswith(name) for have in present)]
    return [f"{name} is missing" for name in sorted(missing)]


def _open_part(file: Path, stack: ExitStack) -> Part:
    if file.suffix == ".zstd":
        plain = Path(stack.enter_context(TemporaryDirectory()), file.stem)
        with zstd.open(file) as source, plain.open("wb") as copy, suppress(EOFError):
            while block := source.read1(1 << 20):
                copy.write(block)
        file = plain
    if file.suffix not in OPENERS:
        raise ValueError("expected a bag's folder, or a .db3, .mcap or .bag file")
    return OPENERS[file.suffix](file, stack)

"""A whole bag, made of one or more files. It can be read without its `metadata.yaml`."""

import os
import re
import shutil
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ...errors import InputError
from .compression import ZSTD_MAGIC, decompressor, open_zstd
from .mcap import open_mcap
from .part import MAX_PADDING_BYTES, MAX_TIME_NS, MIN_KEPT, Message, Part, size_without_zeros
from .ros1 import open_ros1
from .sqlite import open_sqlite

OPENERS = {".db3": open_sqlite, ".mcap": open_mcap, ".bag": open_ros1, ".active": open_ros1}
MAX_TOPICS_LISTED = 40
MAX_MESSAGE_BYTES = 1_000_000  # far above any input of ours


class Recording:
    """`start` and `end` are receipt times in nanoseconds. `topics` gives each topic's type.

    `remarks` say what could not be read, or was corrected. Reading may add more.

    `damage` holds those remarks which mean that a part of the flight cannot be judged. A file that
    only lacks its end is not damaged: a power loss after landing leaves it so.
    """

    def __init__(self, path: Path, parts: dict[str, Part], stated_length_ns: int = 0) -> None:
        self.path = path
        self.remarks: list[str] = []
        self.damage: list[str] = []
        self._stated_length_ns = stated_length_ns
        self.drops_stretches = False
        """Whether a hole in every topic is the logger's own, which the aircraft never saw."""
        self._retimed: Callable[[int], int] | None = None
        self._parts = dict(sorted(parts.items(), key=lambda item: item[1].start))
        self.topics = {name: kind for part in parts.values() for name, kind in part.topics.items()}
        times = [t for part in parts.values() if part.end for t in (part.start, part.end)]
        times = [time for time in times if 0 <= time < MAX_TIME_NS]
        self.start, self.end = min(times, default=0), max(times, default=0)
        for name, part in parts.items():
            if part.loss:
                self.note(f"{name} is {part.loss}", part.damaged)

    def note(self, remark: str, damage: bool = False) -> None:
        if remark not in self.remarks:
            self.remarks.append(remark)
            if damage:
                self.damage.append(remark)

    def retime(self, on_sensors_clock: Callable[[int], int], remark: str) -> None:
        """From now on, every receipt time goes through this function."""
        self._retimed = on_sensors_clock
        self.start, self.end = on_sensors_clock(self.start), on_sensors_clock(self.end)
        self.note(remark)

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """The messages of these topics, in the order of receipt. Others are not decoded."""
        last = self.start
        for name, part in self._parts.items():
            if wanted := {topic for topic in topics if topic in part.topics}:
                last = yield from self._read_part(name, part, wanted)
        cut_short = any(part.loss for part in self._parts.values())
        if cut_short and max(last, self.end) - self.start < MIN_KEPT * self._stated_length_ns:
            length = self._stated_length_ns / 1e9
            self.note(f"most of the {length:.1f} s that metadata.yaml states is lost", damage=True)

    def _read_part(self, name: str, part: Part, topics: set[str]) -> Generator[Message, None, int]:
        """Returns the last receipt time."""
        receipt, retimed, count = self.start, self._retimed, 0
        try:
            for topic, recorded, raw in part.read(topics):
                count += 1
                if not 0 <= recorded < MAX_TIME_NS:
                    self.note(f"{name} has messages with an impossible receipt time; left out")
                    continue
                receipt = retimed(recorded) if retimed else recorded
                yield topic, receipt, _decompressed(raw) if raw.startswith(ZSTD_MAGIC) else raw
        except (InputError, ModuleNotFoundError):
            raise
        except Exception as error:  # Each library fails in its own way on a damaged file.
            seconds = (receipt - self.start) / 1e9
            # A file that is cut short always ends in an error.
            remark = f"{name} is unreadable after {seconds:.1f} s: {error}".removesuffix(": ")
            self.note(remark, damage=not part.loss)
        else:
            if count < (promised := sum(part.counts[topic] for topic in topics)):
                self.note(f"{name} has lost {promised - count} of {promised} messages", damage=True)
        return receipt

    def error(self, problem: str) -> InputError:
        """An error that states the problem, and lists the bag's topics."""
        listed = [f"{name} ({kind})" for name, kind in sorted(self.topics.items())]
        if len(listed) > MAX_TOPICS_LISTED:
            listed[MAX_TOPICS_LISTED:] = [f"and {len(listed) - MAX_TOPICS_LISTED} more"]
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
        metadata = _metadata(folder)
        parts, losses = {}, dict.fromkeys(_missing_files(metadata, files), True)
        for file in files:
            try:
                parts[file.name] = _open_part(file, stack)
            except ModuleNotFoundError:
                raise
            except Exception as error:  # Each library fails in its own way on a damaged file.
                # A recorder that dies just after a split leaves an empty file, and loses nothing.
                empty = file.is_file() and not file.stat().st_size
                losses[f"{file.name} cannot be read: {error}"] = not empty
        if not parts:
            raise InputError(f"{path}: {'; '.join(losses) or 'holds no .db3, .mcap or .bag file'}")
        length = re.search(r"\bduration:\s*nanoseconds: (\d{1,19})", metadata)
        recording = Recording(path, parts, int(length[1]) if length else 0)
        for loss, damage in losses.items():
            recording.note(loss, damage)
        yield recording


def _decompressed(raw: bytes) -> bytes:
    """A message that is too large is returned empty, so it is counted as a bad one."""
    stream = decompressor("zstd")
    message = stream.decompress(raw, MAX_MESSAGE_BYTES)
    return bytes(message) if stream.eof else b""


def _files_of(folder: Path) -> list[Path]:
    """The bag files in a folder. If one is there both compressed and plain, the plain one."""
    files = {file.name.removesuffix(".zstd"): file for file in sorted(folder.iterdir())[::-1]}
    files = {name: folder / name if (folder / name).exists() else f for name, f in files.items()}
    return [file for name, file in files.items() if Path(name).suffix in OPENERS and name[0] != "."]


def _metadata(folder: Path) -> str:
    file = folder / "metadata.yaml"
    return file.read_text(errors="replace") if file.is_file() else ""


def _missing_files(metadata: str, files: list[Path]) -> list[str]:
    listed = re.findall(r"[^\s/'\"\[,]+\.(?:db3|mcap)", metadata)
    present = [file.name.removesuffix(".zstd") for file in files]
    missing = [name for name in set(listed) if not any(have.endswith(name) for have in present)]
    return [f"{name} is missing" for name in sorted(missing)]


def _open_part(file: Path, stack: ExitStack) -> Part:
    size, written = file.stat().st_size, size_without_zeros(file)
    if size - written > MAX_PADDING_BYTES:
        file = Path(
            shutil.copyfile(file, Path(stack.enter_context(TemporaryDirectory()), file.name))
        )
        os.truncate(file, written)
    if file.suffix == ".zstd":
        plain = Path(stack.enter_context(TemporaryDirectory()), file.stem)
        with open_zstd(file) as source, plain.open("wb") as copy, suppress(EOFError):
            while block := source.read1(1 << 20):
                copy.write(block)
        file = plain
    if file.suffix not in OPENERS:
        raise ValueError("expected a bag's folder, or a .db3, .mcap, .bag, .ulg or .bin file")
    part = OPENERS[file.suffix](file, stack)
    part.lose(size - written, size, "zeros")
    return part

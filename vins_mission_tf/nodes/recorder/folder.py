"""The recorder's folder: what its files are called, and which of them go when it is full."""

import errno
import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

MARK = "vins_mission_tf"  # in the header of each of our files
HEADER_BYTES = 64
MIN_FREE = 100_000_000  # bytes; the rest of the computer needs the disk too


class Folder:
    """Files are numbered, since an aircraft's computer often boots without knowing the date."""

    def __init__(self, path: Path, max_bytes: int, namespace: str) -> None:
        self.path, self.max_bytes = path, max_bytes
        self._prefix = f"{namespace}/flight_".lstrip("/").replace("/", "-")
        self._pattern = re.compile(rf"{re.escape(self._prefix)}(\d+)_[\d-]{{10}}_[\d-]{{8}}\.mcap")

    def check(self) -> None:
        """Raises OSError if nothing should be written here."""
        self.path.mkdir(parents=True, exist_ok=True)
        if not os.access(self.path, os.W_OK):
            raise OSError(errno.EACCES, "it is read-only")
        if shutil.disk_usage(self.path).free < MIN_FREE:
            raise OSError(errno.ENOSPC, f"its disk has under {MIN_FREE // 10**6} MB free")

    def next_path(self) -> Path:
        number = max((number for number, _ in self._numbered()), default=0) + 1
        return self.path / f"{self._prefix}{number:04}_{time.strftime('%Y-%m-%d_%H-%M-%S')}.mcap"

    def make_room(self, current: Path, needed: int) -> int:
        """Deletes the oldest until `current` may have `needed` bytes. Returns what it may have."""
        sizes = {path: _size_if_ours(path) for _, path in self._numbered() if path != current}
        room = self.max_bytes - sum(sizes.values())
        for path, size in sizes.items():
            if size and room < needed:
                path.unlink(missing_ok=True)
                room += size
        return room

    def _numbered(self) -> list[tuple[int, Path]]:
        matches = ((self._pattern.fullmatch(path.name), path) for path in self.path.iterdir())
        return sorted((int(match[1]), path) for match, path in matches if match)


def _size_if_ours(path: Path) -> int:
    if path.is_file() and not path.is_symlink():
        with suppress(OSError), path.open("rb") as file:
            if MARK.encode() in file.read(HEADER_BYTES):
                return path.stat().st_size
    return 0

"""A small JSON file that outlives its process, but not a reboot. Only its user can touch it."""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import Any

FOLDER_VARIABLE = "VINS_MISSION_TF_STATE_DIR"
# In memory, so that a write never waits for an SD card, and never wears one out.
DEFAULT_PARENT = "/dev/shm"
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
MAX_SIZE = 1_000_000  # bytes


def digest(*values: object) -> str:
    return blake2b(repr(values).encode(errors="replace"), digest_size=8).hexdigest()


class PrivateFile:
    """Its first line is a checksum of the second, which is the JSON."""

    def __init__(self, label: str, *key: object) -> None:
        """Files with different keys are different files."""
        parent = os.environ.get(FOLDER_VARIABLE) or DEFAULT_PARENT
        self._folder = Path(parent, f"vins_mission_tf-{os.geteuid()}")
        self._name = f"{label}-{digest(BOOT_ID.read_text(), *key)}"
        self.path = self._folder / self._name

    def read(self) -> dict[str, Any] | None:
        """None if there is no file. Raises OSError, or ValueError for a damaged one."""
        with suppress(FileNotFoundError), self._open_folder() as folder:
            with open(self._name, "rb", opener=partial(_open_in, folder)) as file:
                checksum, _, body = (file.read(MAX_SIZE) or b"").partition(b"\n")
            if checksum != _checksum(body):
                raise ValueError("its checksum is wrong")
            return dict(json.loads(body))
        return None

    def write(self, content: Mapping[str, object]) -> None:
        """A reader finds the old content or the new, even if we are killed here."""
        body, scratch = json.dumps(content).encode(), f"{self._name}.new"
        with suppress(FileExistsError):
            self._folder.mkdir(0o700)
        with self._open_folder() as folder:
            with open(scratch, "wb", opener=partial(_open_in, folder)) as file:
                file.write(_checksum(body) + b"\n" + body)
            os.replace(scratch, self._name, src_dir_fd=folder, dst_dir_fd=folder)

    def remove(self) -> None:
        with self._open_folder() as folder:
            os.unlink(self._name, dir_fd=folder)

    @contextmanager
    def _open_folder(self) -> Iterator[int]:
        """Checked each time: anyone may create a folder of that name while there is none."""
        folder = os.open(self._folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            status = os.fstat(folder)
            if status.st_uid != os.geteuid() or status.st_mode & 0o077:
                raise PermissionError(f"{self._folder} is open to other users; remove it")
            yield folder
        finally:
            os.close(folder)


def _open_in(folder: int, name: str, flags: int) -> int:
    return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=folder)


def _checksum(body: bytes) -> bytes:
    return b"%08x" % zlib.crc32(body)

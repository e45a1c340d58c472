"""Writes output completely or not at all, and never overwrites files that we did not write."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError

MANIFEST = ".vins_mission_tf"  # names the command that wrote a folder, and its files


def as_utf8(text: str) -> bytes:
    """A file name that is not UTF-8 is written with escapes, which YAML and JSON read back."""
    return text.encode("utf-8", "backslashreplace")


def write_text(path: Path, text: str) -> None:
    if path.is_dir():
        raise InputError(f"{path}: is a folder; give a file's name")
    if path.exists() and not path.is_file():
        # A pipe or a device, such as /dev/stdout, must be written to and not replaced.
        path.write_bytes(as_utf8(text))
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        Path(scratch, "file").write_bytes(as_utf8(text))
        Path(scratch, "file").replace(path)


@contextmanager
def output_folder(folder: Path, command: str, inputs: Sequence[Path] = ()) -> Iterator[Path]:
    """Yields a scratch folder, whose content replaces this command's earlier output on success."""
    folder = folder.resolve()
    earlier = _earlier_output(folder, command)
    for path in inputs:
        if any(path.resolve().is_relative_to(entry) for entry in earlier):
            raise InputError(f"{folder}: holds the input {path}; choose another --out")
    folder.parent.mkdir(parents=True, exist_ok=True)
    beside = folder if folder.exists() else folder.parent
    with TemporaryDirectory(prefix=".partial-", dir=beside) as scratch:
        yield Path(scratch)
        # The summary goes last and is removed first, so a folder that has one is complete.
        names = sorted((entry.name for entry in Path(scratch).iterdir()), key="summary.json".__eq__)
        for name in names:
            if os.path.lexists(folder / name) and folder / name not in earlier:
                raise InputError(f"{folder / name}: was not written by {command}; move it away")
        for entry in earlier[::-1]:
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()
        write_text(folder / MANIFEST, "\n".join([command, *names]))
        for name in names:
            Path(scratch, name).replace(folder / name)


def _earlier_output(folder: Path, command: str) -> list[Path]:
    """What this command wrote there before. Raises InputError for a folder that is not ours."""
    if not folder.exists():
        return []
    if not folder.is_dir():
        raise InputError(f"{folder}: is a file; --out takes a folder")
    present = {e.name for e in folder.iterdir() if not e.name.startswith(".partial-")}
    manifest = (folder / MANIFEST).read_text().split("\n") if MANIFEST in present else [""]
    if present and manifest[0] != command:
        raise InputError(f"{folder}: is not empty and was not written by {command}; choose another")
    return [folder / name for name in manifest[1:] if name in present]

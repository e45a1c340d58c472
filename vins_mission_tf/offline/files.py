"""Writes output completely or not at all, and never overwrites files that we did not write."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError

MANIFEST = ".vins_mission_tf"  # names the command that wrote a folder, and its files


def as_utf8(text: str) -> bytes:
    """A file name that is not UTF-8 is written with escapes, which YAML and JSON read back."""
    return text.encode("utf-8", "backslashreplace")


def write_own(path: Path, text: str, mark: str, option: str) -> None:
    """Replaces only a file that holds `mark`, as the text does."""
    if path.is_file() and path.stat().st_size and mark not in path.read_text(errors="replace"):
        raise InputError(f"{path}: was not written by this command; give {option} a new name")
    write_text(path, text)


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
        if any(entry.is_relative_to(path.resolve()) for entry in earlier):
            raise InputError(f"{folder}: holds the input {path}; choose another --out")
    folder.parent.mkdir(parents=True, exist_ok=True)
    beside = folder if folder.exists() else folder.parent
    with TemporaryDirectory(prefix=".partial-", dir=beside) as scratch:
        yield Path(scratch)
        names = sorted(entry.name for entry in Path(scratch).iterdir())
        # The summary goes last and is removed first, so a folder that has one is complete.
        names.sort(key="summary.json".__eq__)
        files = [file.relative_to(scratch) for file in _files(Path(scratch), names)]
        for target in (folder / file for file in files):
            foreign_folder = target.parent.is_symlink() or target.parent.is_file()
            if foreign_folder or (os.path.lexists(target) and target not in earlier):
                raise InputError(f"{target}: was not written by {command}; move it away")
        for entry in earlier[::-1]:
            entry.unlink()
        write_text(folder / MANIFEST, "\n".join([command, *names]))
        for file in files:
            (folder / file).parent.mkdir(exist_ok=True)
            Path(scratch, file).replace(folder / file)


def _files(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Our only folders are bags. Whatever else is in one, a user has put there."""
    for entry in (folder / name for name in names):
        if entry.is_symlink() or entry.is_file():
            yield entry
        elif (database := entry / f"{entry.name}.db3").is_file():
            yield from filter(Path.is_file, (database, entry / "metadata.yaml"))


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
    return list(_files(folder, [name for name in manifest[1:] if name in present]))

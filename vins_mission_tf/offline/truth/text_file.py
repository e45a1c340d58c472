"""Reads a path from a TUM or KITTI file, or from a CSV file whose header names the columns."""

import math
import re
from array import array
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry import Array, Rotation
from .. import quaternions as quat
from .header import KITTI_COLUMNS, find_columns, split
from .track import Track

MAX_LINES_BEFORE_DATA = 100
MAX_LINE_LENGTH = 100_000
# An empty cell, or a spreadsheet's error such as #DIV/0!.
NO_VALUE = re.compile(r"\s*(n/?a|#n/a|#[\w/]+[!?]|#{3,}|err:\d+|)\s*", re.IGNORECASE)
SHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
KITTI_PERIOD_S = 0.1
ROTATION_VECTOR_COLUMNS = 7  # after the time and the position


def read_text_file(path: Path) -> Track:
    lines = _lines(path)
    head = list(islice(lines, MAX_LINES_BEFORE_DATA))
    start = next((i for i, (_, line) in enumerate(head) if _is_data(line)), None)
    if start is None:
        raise InputError(
            f"{path}: expected rows of numbers in UTF-8: time, x, y, z, qx, qy, qz, qw"
        )
    separator = _separator(head[start][1])
    columns = find_columns(path, [line for _, line in head[:start]], head[start][1], separator)
    values = array("d")
    rows = chain(head[start:], lines)
    for number, line in rows:
        if _is_comment(line):
            continue
        cells = split(line, separator)
        try:
            values.extend([_number(cells[place]) * factor for place, factor in columns])
        except (ValueError, IndexError):
            # A logger that was stopped may leave half a line at the end.
            if next(rows, None) is None:
                break
            problem = f"expected {len(columns)} numbers, got {line[:60]!r}"
            raise InputError(f"{path}, line {number}: {problem}") from None
    table = np.array(values).reshape(-1, len(columns))
    if len(columns) == KITTI_COLUMNS:
        return _kitti(path, table)
    if len(columns) == ROTATION_VECTOR_COLUMNS:
        table = np.hstack([table[:, :4], quat.from_vectors(table[:, 4:])])
    return Track.of(path.name, table, (path,))


def _kitti(path: Path, table: Array) -> Track:
    """A 3×4 matrix in each row. Times are in a file beside it; or a row comes with each image."""
    X = table.reshape(-1, 3, 4)
    if not np.allclose(X[:, :, :3] @ X[:, :, :3].transpose(0, 2, 1), np.eye(3), atol=0.01):
        raise InputError(
            f"{path}: its 12 columns are not KITTI's poses; name them in the first line"
        )
    poses = np.hstack([X[:, :, 3], [Rotation.from_matrix(R) for R in X[:, :, :3]]])
    beside = path.with_name("times.txt")
    times = [_number(line) for _, line in _lines(beside)] if beside.is_file() else []
    if len(times) == len(poses):
        return Track.of(path.name, np.column_stack([times, poses]), (path, beside))
    track = Track.of(path.name, np.column_stack([np.arange(len(poses)), poses]), (path,))
    return replace(track, units_s=(KITTI_PERIOD_S, None))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not empty, with their line numbers."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH), ""), 1):
            if len(line) == MAX_LINE_LENGTH or "\0" in line:
                raise InputError(f"{path}: not a TUM or CSV file in UTF-8; save it as one")
            if line.strip(' \t\n,;"'):
                yield number, line.strip(" \n")


def _separator(line: str) -> str | None:
    """None stands for spaces. A comma comes last, because it may be a decimal comma."""
    return next((mark for mark in "\t;|," if mark in line.strip()), None)


def _number(cell: str) -> float:
    if NO_VALUE.fullmatch(cell):
        return math.nan
    return float(cell.replace(",", ".").replace("−", "-"))


def _is_data(line: str) -> bool:
    cells = split(line, _separator(line))
    numbers = sum(bool(re.fullmatch(r"\s*[-+−]?[\d.,]+(e[-+]?\d+)?\s*", c, re.I)) for c in cells)
    numbers += len(SHEET_ERROR.findall(line))
    # Motive's header has a row of each column's ID.
    return numbers >= 4 and not _is_comment(line) and "ID" not in cells[:2]


def _is_comment(line: str) -> bool:
    return line.startswith("#") and not SHEET_ERROR.match(line)

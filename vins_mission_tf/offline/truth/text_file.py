"""Reads a path from a TUM file, or from a CSV file whose header names the columns."""

import csv
import math
import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...geometry import Array

TUM_COLUMNS = ("t", "x", "y", "z", "qx", "qy", "qz", "qw")
MAX_LINES_BEFORE_DATA = 100
MAX_LINE_LENGTH = 100_000
NO_VALUE = ("", "na", "n/a", "#n/a")
METRES_PER_UNIT = {"mm": 0.001, "cm": 0.01}

# Patterns for a column's name, the best first. The name is in lower case, with "_" between its
# words and without its unit. They cover EuRoC, `rostopic echo -p`, PlotJuggler and our own files.
TIME_NAMES = (
    r"(.*_)?header_stamp",
    r"(t|time|timestamp|time_stamp|stamp|secs?|seconds)(_[mun]?s)?",
)
POSITION_NAME = r"(t|p|pos|p_rs_r|(.*_)?(position|translation|point))?_?{}(_(?P<unit>[mc]?m))?"
QUATERNION_NAME = r"(q|quat|q_rs|(.*_)?(orientation|rotation|quaternion))_?{}"


class _Column(NamedTuple):
    place: int
    factor: float = 1.0


def read_text_file(path: Path) -> Array:
    """Rows of t, x, y, z, and of qx, qy, qz, qw if the file has them. An empty cell is NaN."""
    lines = _lines(path)
    head = list(islice(lines, MAX_LINES_BEFORE_DATA))
    start = next((i for i, (_, line) in enumerate(head) if _is_data(line)), None)
    if start is None:
        raise InputError(
            f"{path}: expected rows of numbers in UTF-8: time, x, y, z, qx, qy, qz, qw"
        )
    separator = _separator(head[start][1])
    columns = _columns(path, [line for _, line in head[:start]], head[start][1], separator)
    values = array("d")
    rows = chain(head[start:], lines)
    for number, line in rows:
        if line.startswith("#"):
            continue
        cells = _cells(line, separator)
        try:
            values.extend([_number(cells[place]) * factor for place, factor in columns])
        except (ValueError, IndexError):
            # A logger that was stopped may leave half a line at the end.
            if next(rows, None) is None:
                break
            problem = f"expected {len(columns)} numbers, got {line[:60]!r}"
            raise InputError(f"{path}, line {number}: {problem}") from None
    return np.array(values).reshape(-1, len(columns))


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


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return line.split()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _number(cell: str) -> float:
    if cell.strip().lower() in NO_VALUE:
        return math.nan
    return float(cell.replace(",", ".").replace("−", "-"))


def _is_data(line: str) -> bool:
    cells = _cells(line, _separator(line))
    numbers = sum(bool(re.fullmatch(r"\s*[-+−]?[\d.,]+(e[-+]?\d+)?\s*", c, re.I)) for c in cells)
    return numbers >= 4 and not line.startswith("#")


def _columns(
    path: Path, above: Sequence[str], first_row: str, separator: str | None
) -> list[_Column]:
    """Finds the columns from the nearest header above the data. Without one, in TUM's order."""
    count = len(_cells(first_row.rstrip(",;\t"), separator))
    for line in reversed(above):
        if columns := _named_columns(path, line.lstrip("#% "), separator):
            return columns
    unknown_header = above and not above[-1].startswith("#")
    if count not in (4, 8) or (unknown_header and len(_cells(above[-1], separator)) >= count):
        raise InputError(
            f"{path}: cannot tell what its {count} columns are; name them in the first line, "
            f"as {','.join(TUM_COLUMNS)}"
        )
    return [_Column(place) for place in range(count)]


def _named_columns(path: Path, header: str, separator: str | None) -> list[_Column]:
    # "x [mm]" and "x (mm)" become "x_mm", even if spaces separate the columns.
    header = re.sub(r" *[\[(](\w*)[^\])]{0,20}[\])]", r"_\1", header.lower())
    names = [re.sub(r"[\W_]+", "_", name).strip("_") for name in _cells(header, separator)]

    def find(pattern: str) -> _Column | None:
        found = [
            (i, match) for i, name in enumerate(names) if (match := re.fullmatch(pattern, name))
        ]
        if len(found) > 1:
            both = " and ".join(names[i] for i, _ in found[:2])
            raise InputError(f"{path}: the columns {both} mean the same; keep one of them")
        if not found:
            return None
        place, match = found[0]
        return _Column(place, METRES_PER_UNIT.get(match.groupdict().get("unit") or "", 1.0))

    time = next(filter(None, map(find, TIME_NAMES)), None)
    position = [column for axis in "xyz" if (column := find(POSITION_NAME.format(axis)))]
    quaternion = [column for axis in "xyzw" if (column := find(QUATERNION_NAME.format(axis)))]
    if time is None or len(position) < 3:
        return []
    return [time, *position, *(quaternion if len(quaternion) == 4 else ())]

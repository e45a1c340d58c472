"""Which columns of a text file hold the time, the position and the attitude."""

import csv
import math
import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError

TUM_COLUMNS = ("t", "x", "y", "z", "qx", "qy", "qz", "qw")
KITTI_COLUMNS = 12
SI_PER_UNIT = {"mm": 0.001, "cm": 0.01, "deg": math.pi / 180}
MOTIVE_UNITS = {"Millimeters": "mm", "Centimeters": "cm"}

# Patterns for a column's name, the best first. The name is in lower case, with "_" between its
# words and without its unit. They cover EuRoC, `rostopic echo -p`, PlotJuggler and our own files.
TIME_NAMES = (
    r"(.*_)?header_stamp",
    r"(t|time|timestamp|time_stamp|stamp|secs?|seconds)(_[mun]?s)?",
)
POSITION_NAME = r"(t|p|pos|p_rs_r|(.*_)?(position|translation|point))?_?{}(_(?P<unit>[mc]?m))?"
ROTATION_VECTOR_NAME = r"r{}_(?P<unit>rad|deg)"
QUATERNION_NAME = r"(q|r|quat|q_rs|(.*_)?(orientation|rotation|quaternion))_?{}"


class Column(NamedTuple):
    place: int
    factor: float = 1.0


def split(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return line.split()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def find_columns(
    path: Path, above: Sequence[str], first_row: str, separator: str | None
) -> list[Column]:
    """Finds the columns from the nearest header above the data. Without one, in TUM's order."""
    count = len(split(first_row.rstrip(",;\t"), separator))
    header = [split(line.lstrip("#% "), separator) for line in map(_with_units, above)]
    if columns := _vicon_columns(path, header) or _motive_columns(path, header):
        return columns
    for names in reversed(header):
        if columns := _named_columns(path, names):
            return columns
    unknown_header = above and not above[-1].startswith("#")
    if count not in (4, 8, KITTI_COLUMNS) or (
        unknown_header and len(split(above[-1], separator)) >= count
    ):
        raise InputError(
            f"{path}: cannot tell what its {count} columns are; name them in the first line, "
            f"as {','.join(TUM_COLUMNS)}"
        )
    return [Column(place) for place in range(count)]


def _with_units(header: str) -> str:
    """`x [mm]` and `x (mm)` become `x_mm`, even if spaces separate the columns."""
    return re.sub(r" *[\[(](\w*)[^\])]{0,20}[\])]", r"_\1", header)


def _vicon_columns(path: Path, header: Sequence[list[str]]) -> list[Column]:
    """Its lines give the rate, the objects, the names and the units. Frames count the time."""
    if len(header) < 4 or header[-2][:2] != ["Frame", "Sub Frame"]:
        return []
    names = [f"{name}_{unit}" for name, unit in zip_longest(header[-2], header[-1], fillvalue="")]
    columns = _named_columns(path, ["t", *names[1:]])
    if not (columns and re.fullmatch(r"[1-9]\d*(\.\d+)?", header[-4][0])):
        raise InputError(f"{path}: expected Vicon's rate in the second line, and TX, TY and TZ")
    return [Column(0, 1 / float(header[-4][0])), *columns[1:]]


def _motive_columns(path: Path, header: Sequence[list[str]]) -> list[Column]:
    """Its first line has the unit, and the lines above X, Y and Z say whose and what they are."""
    if len(header) < 3 or header[0][0] != "Format Version":
        return []
    unit = next((MOTIVE_UNITS[cell] for cell in header[0] if cell in MOTIVE_UNITS), "m")
    types = next((row for row in header if "Rigid Body" in row), ["Rigid Body"] * len(header[-1]))
    names = [
        f"{what}_{name}" + f"_{unit}" * (what == "Position") if kind == "Rigid Body" else ""
        for kind, what, name in zip_longest(types, header[-2], header[-1], fillvalue="")
    ]
    return _named_columns(path, ["", "t", *names[2:]])


def _named_columns(path: Path, header: Sequence[str]) -> list[Column]:
    names = [re.sub(r"[\W_]+", "_", name.lower()).strip("_") for name in header]

    def find(pattern: str) -> Column | None:
        found = [
            (i, match) for i, name in enumerate(names) if (match := re.fullmatch(pattern, name))
        ]
        if len(found) > 1:
            both = " and ".join(names[i] for i, _ in found[:2])
            raise InputError(f"{path}: the columns {both} mean the same; keep only the aircraft's")
        if not found:
            return None
        place, match = found[0]
        return Column(place, SI_PER_UNIT.get(match.groupdict().get("unit") or "", 1.0))

    time = next(filter(None, map(find, TIME_NAMES)), None)
    position = [column for axis in "xyz" if (column := find(POSITION_NAME.format(axis)))]
    quaternion = [column for axis in "xyzw" if (column := find(QUATERNION_NAME.format(axis)))]
    vector = [column for axis in "xyz" if (column := find(ROTATION_VECTOR_NAME.format(axis)))]
    if time is None or len(position) < 3:
        return []
    return [
        time,
        *position,
        *(quaternion if len(quaternion) == 4 else vector if len(vector) == 3 else ()),
    ]

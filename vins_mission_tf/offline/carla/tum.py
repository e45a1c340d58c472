"""`carla convert` to a TUM file, from CarlaAir's JSON or from AirSim's `airsim_rec.txt`."""

import math
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry import Array
from ...settings.declare import finite
from ..files import write_text
from .pairs import MAX_LINE, split_cells

COLUMNS = ("TIMESTAMP", "POS_X", "POS_Y", "POS_Z", "Q_X", "Q_Y", "Q_Z", "Q_W")
LINE = " ".join(["%.6f"] * 4 + ["%.9f"] * 4) + "\n"
NORM_TOLERANCE = 0.01  # AirSim writes six digits


def write_tum(out: Path, times: Array, poses: Array) -> None:
    values = np.column_stack([times, poses]) + 0.0  # no negative zeros
    write_text(out, LINE * len(values) % tuple(values.ravel().tolist()))


def _values(row: dict[str, str]) -> list[float]:
    if missing := [name for name in COLUMNS if name not in row]:
        raise ValueError(f"has no {missing[0]}")
    values = [finite(row[name]) for name in COLUMNS]
    if values[0] % 1 or abs(math.hypot(*values[4:]) - 1) > NORM_TOLERANCE:
        raise ValueError("expected a TimeStamp in whole milliseconds, and a unit quaternion")
    return values


def read_airsim(source: Path, text: str, vehicle: str | None) -> tuple[Array, Array]:
    """The times in seconds, and the poses in AirSim's frame."""
    names: list[str] = []
    tracks: dict[str, list[list[float]]] = {}
    for number, line in enumerate(text.splitlines(keepends=True), 1):
        cells = split_cells(line[:MAX_LINE].rstrip("\r\n").replace("\0", "\ufffd"))
        if "POS_X" in line.upper():
            names = [cell.upper() for cell in cells]
        # A simulator that was killed leaves half a line.
        elif names and any(cells) and (len(cells) >= len(names) or line[-1] in "\r\n"):
            row = dict(zip(names, cells, strict=False))
            try:
                tracks.setdefault(row.get("VEHICLENAME", ""), []).append(_values(row))
            except ValueError as error:
                raise InputError(f"{source}, line {number}: {error}") from None
    if not tracks:
        raise InputError(f"{source}: neither JSON nor airsim_rec.txt, with poses under POS_X")
    if vehicle is None and len(tracks) == 1:
        (vehicle,) = tracks
    if vehicle not in tracks:
        raise InputError(f"{source}: choose a --vehicle; it holds {', '.join(tracks)}")
    rows = np.array(tracks[vehicle])
    milliseconds, kept = np.unique(rows[:, 0], return_index=True)
    if 2 * len(kept) <= len(rows):
        raise InputError(f"{source}: most of its times repeat; has a spreadsheet rounded them?")
    return milliseconds / 1000, rows[kept, 1:]

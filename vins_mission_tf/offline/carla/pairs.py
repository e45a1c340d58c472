"""Pairs of positions, CARLA's and then AirSim's, as people type them or export them."""

import csv
import re
from pathlib import Path

from ...errors import InputError
from ...geometry import Vector
from ...geometry.vector import vector
from ...settings.declare import finite

MAX_BYTES, MAX_LINE = 10_000_000, 10_000  # far above any real list of pairs
EXPECTED = "six numbers: CARLA's x, y, z, then AirSim's x, y, z"
_COLUMN = re.compile(r"(c|carla|a|airsim|ned)[\W_]*(?:ned[\W_]*)?([xyz])\b.*")
# A spreadsheet's #N/A or #DIV/0! is a bad value, not a comment.
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?,;\t]).*")

Pair = tuple[Vector, Vector]


def split_cells(line: str) -> list[str]:
    """Between semicolons or tabs, a comma is a decimal comma."""
    line = _COMMENT.sub("", line).replace("，", ",")
    # A spreadsheet writes −18 as (18). Other brackets only enclose a position, and are removed.
    line = re.sub(r"[][()]", " ", re.sub(r"\(([\d.]+)\)", r"-\1", line))
    for separator in "\t;,":
        if line.count(separator) >= 5:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            return [c.strip() if separator == "," else c.strip().replace(",", ".") for c in cells]
    return re.findall(r"[^\s,;]+", line)


def parse_pair(text: str) -> Pair:
    return _pair([cell for cell in split_cells(text) if cell])


def _pair(cells: list[str]) -> Pair:
    if len(cells) != 6:
        raise ValueError(f"expected {EXPECTED}; got {len(cells)} values")
    values = list(map(finite, cells))
    return vector(values[:3]), vector(values[3:])


def _named_columns(cells: list[str]) -> list[int] | None:
    """The columns of the six coordinates, if this line is a header that names them all."""
    matches = (_COLUMN.fullmatch(cell.lower()) for cell in cells)
    found = {(m[1][0] == "c", m[2]): index for index, m in enumerate(matches) if m}
    return [found[carla, a] for carla in (True, False) for a in "xyz"] if len(found) == 6 else None


def read_pairs(path: Path) -> list[Pair]:
    """Titles, a header, comments and empty rows are skipped."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES // 10**6} MB; is this the right file?")
    pairs: list[Pair] = []
    columns = None
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        cells = split_cells(line[:MAX_LINE].replace("\0", "\ufffd"))
        if header := _named_columns(cells):
            columns = header
            continue
        numbers = sum(bool(re.match(r"[-−+]?\.?\d", cell)) for cell in cells)
        if not any(cells) or (not pairs and numbers < 3):
            continue
        try:
            chosen = [cells[i] for i in columns if i < len(cells)] if columns else cells
            pairs.append(_pair([cell for cell in chosen if cell]))
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    if not pairs:
        raise InputError(f"{path}: expected UTF-8 text with lines of {EXPECTED}")
    return pairs

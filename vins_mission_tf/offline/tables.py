"""CSV and TUM files, written in blocks so that the memory stays flat."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..geometry import Array
from ..samples import SECOND
from .envelope import Envelope

BLOCK_ROWS = 4096
DECIMALS, QUATERNION_DECIMALS, STAMP_DECIMALS = 6, 9, 9
MAX_INTEGER = 9e18  # fits in 64 bits
TRAJECTORY = "trajectory.tum"
POSE_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
ODOMETRY_COLUMNS = (*POSE_COLUMNS, "vx", "vy", "vz")

Integers = NDArray[np.int64]


class Table:
    """Rows of a stamp and numbers. `envelope` keeps the `plotted` columns for the report."""

    def __init__(
        self,
        stack: ExitStack,
        path: Path,
        columns: Sequence[str],
        plotted: Sequence[str] = (),
        tum: bool = False,
    ) -> None:
        self._file = stack.enter_context(path.open("wb"))
        self._separator = " " if tum else ","
        if not tum:
            self._file.write(",".join(["t", *columns]).encode() + b"\n")
        is_quaternion = [name[-2:-1] == "q" for name in columns]
        self._decimals = [QUATERNION_DECIMALS if q else DECIMALS for q in is_quaternion]
        self._plotted = [columns.index(name) for name in plotted]
        self._stamps: list[int] = []
        self._values: list[float] = []
        self.envelope = Envelope(plotted)
        self.rows = 0
        """How many have been written. The last are written when `stack` closes."""
        stack.callback(self._flush)

    def add(self, stamp: int, values: Iterable[float]) -> None:
        self._stamps.append(stamp)
        self._values += values
        if len(self._stamps) == BLOCK_ROWS:
            self._flush()

    def _flush(self) -> None:
        if not self._stamps:
            return
        stamps = np.array(self._stamps, dtype=np.int64)
        block = np.fromiter(self._values, float, len(self._values)).reshape(len(stamps), -1)
        self._stamps, self._values = [], []
        self._file.write(decimal_rows(stamps, block, self._decimals, self._separator))
        self.rows += len(stamps)
        if self._plotted:
            self.envelope.extend(stamps / SECOND, block[:, self._plotted])


def decimal_rows(stamps: Integers, block: Array, decimals: Sequence[int], separator: str) -> bytes:
    """Lines of text as "%.6f" gives them, but by whole columns, which is several times faster."""
    columns = [_digits(stamps, STAMP_DECIMALS, separator)]
    for values, count in zip(block.T, decimals, strict=True):
        scaled = np.rint(values * 10**count).clip(-MAX_INTEGER, MAX_INTEGER)
        columns.append(_digits(scaled.astype(np.int64), count, separator))
    characters = np.vstack(columns)
    characters[-1] = ord("\n")
    return characters.T.tobytes().replace(b"\0", b"")


def _digits(numbers: Integers, decimals: int, separator: str) -> NDArray[np.uint8]:
    """A column of characters for each of `numbers` ÷ 10^decimals. Unused places hold zero."""
    rest = np.abs(numbers)
    count = max(len(str(rest.max())), decimals + 1)
    characters = np.empty((count + 3, len(numbers)), np.uint8)
    point = count + 1 - decimals
    characters[0], characters[point] = ord("-") * (numbers < 0), ord(".")
    characters[-1] = ord(separator)
    for place in (*range(count + 1, point, -1), *range(point - 1, 0, -1)):
        higher = rest // 10
        characters[place] = rest - 10 * higher + ord("0")
        if place < point - 1:
            characters[place] *= rest > 0  # No leading zeros.
        rest = higher
    return characters

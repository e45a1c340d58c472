"""CSV and TUM files, written in blocks so that the memory stays flat."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ..samples import SECOND
from .envelope import Envelope

BLOCK_ROWS = 4096
STAMP, NUMBER, QUATERNION = "%d.%09d", "%.6f", "%.9f"
TRAJECTORY = "trajectory.tum"
POSE_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
ODOMETRY_COLUMNS = (*POSE_COLUMNS, "vx", "vy", "vz")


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
        self._file = stack.enter_context(path.open("w", newline=""))
        if not tum:
            self._file.write(",".join(["t", *columns]) + "\n")
        cells = [STAMP, *(QUATERNION if name[-2:-1] == "q" else NUMBER for name in columns)]
        self._line = (" " if tum else ",").join(cells) + "\n"
        # A row is held as seconds, nanoseconds and its numbers.
        self._width = 2 + len(columns)
        self._plotted = [2 + columns.index(name) for name in plotted]
        self._values: list[float] = []
        self.envelope = Envelope(plotted)
        self.rows = 0
        """How many have been written. The last are written when `stack` closes."""
        stack.callback(self._flush)

    def add(self, stamp: int, values: Iterable[float]) -> None:
        self._values += divmod(stamp, SECOND)
        self._values += values
        if len(self._values) >= BLOCK_ROWS * self._width:
            self._flush()

    def _flush(self) -> None:
        values, self._values, width = self._values, [], self._width
        self._file.write(self._line * (len(values) // width) % tuple(values))
        self.rows += len(values) // width
        if self._plotted:
            seconds, rest, *columns = (
                np.array(values[i::width], float) for i in (0, 1, *self._plotted)
            )
            self.envelope.extend(seconds + rest / SECOND, np.column_stack(columns))

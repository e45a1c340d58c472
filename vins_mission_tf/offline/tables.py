"""The text files of a replay."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ..samples import SECOND
from .envelope import Envelope

BLOCK_ROWS = 4096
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
        self._file = stack.enter_context(path.open("w", encoding="utf-8"))
        formats = ["%.9f" if name[-2:-1] == "q" else "%.6f" for name in columns]
        self._format = (" " if tum else ",").join(["%d.%09d", *formats]) + "\n"
        if not tum:
            self._file.write(",".join(["t", *columns]) + "\n")
        self._width = len(columns) + 2
        self._plotted = [columns.index(name) + 2 for name in plotted]
        self._values: list[float] = []
        self.envelope = Envelope(plotted)
        self.rows = 0
        stack.callback(self._flush)

    def add(self, stamp: int, values: Iterable[float]) -> None:
        self._values += divmod(stamp, SECOND)
        self._values += values
        self.rows += 1
        if not self.rows % BLOCK_ROWS:
            self._flush()

    def _flush(self) -> None:
        values, self._values = self._values, []
        self._file.write((self._format * (len(values) // self._width)) % tuple(values))
        if self._plotted and values:
            block = np.array(values).reshape(-1, self._width)
            self.envelope.extend(block[:, 0] + block[:, 1] / SECOND, block[:, self._plotted])

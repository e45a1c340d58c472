"""ArduPilot's messages as columns. pymavlink finds them, and numpy reads each kind at once."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...geometry import Array

HEAD_BYTES = 3

Table = dict[str, Any]
"""Columns by name. `t` is the time in seconds."""


class Dataflash:
    def __init__(self, path: Path) -> None:
        from pymavlink import DFReader

        class Index(DFReader.DFReader_binary):  # type: ignore[misc]
            def init_clock(self) -> None:
                """It would parse the whole of an indoor log, in search of GNSS time."""

        self._index, self._codes = Index(str(path)), DFReader.FORMAT_TO_STRUCT
        self._index.filehandle.close()
        self._bytes = np.frombuffer(self._index.data_map, np.uint8)
        found = zip(self._index.counts, range(256), strict=True)
        read = sum(count * self._index.formats[kind].len for count, kind in found if count)
        self.unread_bytes = len(self._bytes) - read

    def table(self, *names: str) -> Table:
        """The first of these messages that the log holds. Empty if it has none."""
        for name in names:
            kind = self._index.name_to_id.get(name)
            if kind is not None and self._index.counts[kind]:
                return self._read(kind)
        return {}

    def _read(self, kind: int) -> Table:
        form = self._index.formats[kind]
        codes = [self._codes[letter][0] for letter in form.msg_fmts]
        types = [f"S{code[:-1]}" if code.endswith("s") else f"<{code}" for code in codes]
        row = np.dtype(list(zip(form.columns, types, strict=True)))
        offsets = np.array(self._index.offsets[kind]) + HEAD_BYTES
        offsets = offsets[offsets + row.itemsize <= len(self._bytes)]
        rows = sliding_window_view(self._bytes, row.itemsize)[offsets].view(row)[:, 0]
        scales = zip(form.columns, form.msg_mults, strict=True)
        table = {name: rows[name] * scale if scale else rows[name] for name, scale in scales}
        table["offset"] = offsets
        return {"t": self._time(table), **table}

    def _time(self, table: Table) -> Array:
        if "TimeUS" in table:
            return np.asarray(table["TimeUS"] / 1e6)
        # Before 3.4, GPS's TimeMS is of the week, and some messages have no time at all.
        if (milliseconds := table.get("T", table.get("TimeMS"))) is not None:
            return np.asarray(milliseconds / 1e3)
        imu = self.table("IMU")
        return np.asarray(np.interp(table["offset"], imu["offset"], imu["t"]))

"""Opens a log of either kind, and keeps what can be trusted of a damaged one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...errors import InputError
from .ardupilot import read_ardupilot
from .log import Log, Series
from .px4 import read_px4

# By suffix: what the file begins with, whose it is, and its reader.
FORMATS = {
    ".ulg": (b"ULog\x01\x12\x35", "PX4", read_px4),
    ".bin": (b"\xa3\x95", "ArduPilot", read_ardupilot),
}
MAX_BYTES = 10**9  # both libraries hold several times this in memory
# A time that is this many seconds from the median of its neighbours is a corrupt one.
STRAY_S, NEIGHBOURS = 10.0, 9


def is_log(path: Path) -> bool:
    return path.suffix.lower() in FORMATS and not path.is_dir()


def read_log(path: Path) -> Log:
    magic, autopilot, read = FORMATS[path.suffix.lower()]
    if not path.is_file():
        raise InputError(f"{path}: no such file or folder")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"{path}: has {size / 1e9:.1f} GB; the limit is {MAX_BYTES / 1e9:g} GB")
    with path.open("rb") as file:
        if file.read(len(magic)) != magic:
            raise InputError(f"{path}: " + (f"is not a log of {autopilot}" if size else "is empty"))
    try:
        with _silence(), np.errstate(all="ignore"):
            return _in_order(read(path))
    except (ModuleNotFoundError, MemoryError):
        raise
    except (KeyError, IndexError):
        raise InputError(f"{path}: holds no IMU and attitude; it may be cut short") from None
    except Exception as error:  # Each library fails in its own way on a damaged file.
        raise InputError(f"{path}: cannot be read: {error}") from None


@contextmanager
def _silence() -> Iterator[None]:
    """Both libraries print each byte that they skip, and pymavlink does so from C."""
    stderr = os.dup(2)
    with Path(os.devnull).open("w") as null, redirect_stdout(null), redirect_stderr(null):
        os.dup2(null.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


def _in_order(log: Log) -> Log:
    """Each series within the IMU's span. A flag that was last set before it begins with it."""
    t = log.imu.t
    usual = np.median(
        sliding_window_view(np.pad(t, NEIGHBOURS // 2, "reflect"), NEIGHBOURS), axis=1
    )
    start, end = t[abs(t - usual) < STRAY_S][[0, -1]]

    def cleaned(series: Series, flag: bool) -> Series:
        series = Series(series.t.clip(start), series.values) if flag else series
        rows = np.flatnonzero((series.t >= start) & (series.t <= end))
        return series[rows[np.argsort(series.t[rows], kind="stable")]]

    changes = {
        key.name: cleaned(series, key.name in ("armed", "landed"))
        for key in fields(log)
        if isinstance(series := getattr(log, key.name), Series)
    }
    return replace(log, **changes)  # type: ignore[arg-type]

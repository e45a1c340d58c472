"""A true path, in its own frame and on its own time stamps."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry import Array
from .. import quaternions as quat

# Rounding in a text file leaves a quaternion's length much nearer to 1 than this.
QUATERNION_TOLERANCE = 0.1


@dataclass(frozen=True)
class Track:
    """`t` rises. `q` is None without attitudes."""

    name: str
    t: Array
    p: Array
    q: Array | None
    files: tuple[Path, ...] = ()
    units_s: tuple[float | None, ...] = (1.0, 1e-3, 1e-6, 1e-9)
    """What a unit of `t` may be. None stands for the odometry's period."""
    rows_without_pose: int = 0

    @staticmethod
    def of(name: str, rows: Array, files: tuple[Path, ...] = ()) -> "Track":
        """A row is t, x, y, z, and maybe qx, qy, qz, qw. Rows without a pose are left out."""
        count, rows = len(rows), rows[np.isfinite(rows[:, :4]).all(axis=1)]
        # Where a source has no attitude, it writes zeros, the identity or nothing.
        q = np.nan_to_num(rows[:, 4:])
        has_attitude = bool(q[:, :3].any())
        if has_attitude:
            is_unit = np.abs(np.linalg.norm(q, axis=1) - 1) < QUATERNION_TOLERANCE
            if not is_unit.any():
                raise InputError(f"{name}: the four numbers after x, y, z are not a quaternion")
            rows = rows[is_unit]
        t, first = np.unique(rows[:, 0], return_index=True)
        if len(t) < 2:
            raise InputError(f"{name}: holds fewer than two poses")
        left_out, rows = count - len(rows), rows[first]
        attitudes = quat.continuous(quat.normalised(rows[:, 4:])) if has_attitude else None
        return Track(name, t, rows[:, 1:4], attitudes, files, rows_without_pose=left_out)

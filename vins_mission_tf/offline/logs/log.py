"""What we take from either autopilot's log, in ENU and FLU. Times are seconds from its boot."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ...geometry import Array, Vector
from ...geometry.conventions import R_ENU_NED, R_FLU_FRD
from .. import quaternions

# A hole in the IMU is this long in seconds, and this many of its usual periods.
MIN_HOLE_S, HOLE_PERIODS = 0.05, 3
# Where the columns of `Log.vision` and `Log.estimate` are. Variances are the position's.
POSITION, ROTATION, VELOCITY, VARIANCE, STAMP = slice(3), slice(3, 7), slice(7, 10), 10, 11


@dataclass(frozen=True)
class Series:
    """A row of `values` for each time at which the autopilot had it."""

    t: Array = field(default_factory=lambda: np.empty(0))
    values: Array = field(default_factory=lambda: np.empty((0, 1)))

    @staticmethod
    def of(t: Array, *columns: ArrayLike) -> "Series":
        return Series(t, np.column_stack(columns).astype(float, copy=False))

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: ArrayLike | slice) -> "Series":
        return Series(self.t[rows], self.values[rows])  # type: ignore[index]

    def period(self) -> float:
        """The usual seconds between rows; infinite without two of them."""
        return float(np.median(np.diff(self.t))) if len(self) > 1 else np.inf

    def held(self, times: Array) -> Array:
        """The newest row at each time; the first one before that."""
        return self.values[(np.searchsorted(self.t, times, "right") - 1).clip(0)]


@dataclass
class Log:
    """A series that the log lacks is empty."""

    path: Path
    autopilot: Literal["px4", "ardupilot"]
    parameters: dict[str, float]
    texts: list[tuple[float, str]]
    """The autopilot's own messages."""
    imu: Series
    """Rate and specific force."""
    attitude: Series
    estimate: Series
    """The autopilot's own position, attitude and velocity."""
    vision: Series
    """The same as it received them, then the variance and the stamp. What is unknown is NaN."""
    every_pose: bool
    """False where the logger kept only samples of the vision, which cannot show its rate."""
    delay: float
    """The seconds that the autopilot takes off each stamp of the vision."""
    sensor_xyz: Vector
    """Where it takes the vision's sensor to be."""
    fused: Series
    """Whether its estimator was using the vision's position."""
    innovation: Series
    """The vision's distance from the estimator's prediction, and the test ratio of that."""
    armed: Series
    landed: Series
    pressure: Series
    gnss: Series
    """Latitude, longitude, accuracy, and velocity east and north. Only 3D fixes."""
    loss: str = ""
    """What could not be read."""

    @property
    def start(self) -> float:
        return float(self.imu.t[0])

    @property
    def end(self) -> float:
        return float(self.imu.t[-1])

    def holes(self) -> Array:
        """Rows of start and end: when the logger dropped everything, which is no link's fault."""
        t, steps = self.imu.t, np.diff(self.imu.t)
        at = np.flatnonzero(steps > max(MIN_HOLE_S, HOLE_PERIODS * self.imu.period()))
        return np.column_stack([t[at], t[at + 1]])


def finite(parameters: dict[str, float]) -> dict[str, float]:
    return {name: float(value) for name, value in parameters.items() if np.isfinite(value)}


def enu(ned: Array) -> Array:
    return np.asarray(ned[:, [1, 0, 2]] * [1, 1, -1])


def flu(frd: Array) -> Array:
    return np.asarray(frd * [1, -1, -1])


def enu_flu(q_NED_FRD: Array) -> Array:
    return quaternions.product(R_ENU_NED, q_NED_FRD, R_FLU_FRD)


def from_euler(roll: Array, pitch: Array, yaw: Array) -> Array:
    """An attitude in ENU and FLU, from an autopilot's angles in radians."""
    about_x, about_y, about_z = (
        np.column_stack([np.outer(np.sin(angle / 2), axis), np.cos(angle / 2)])
        for angle, axis in zip((roll, pitch, yaw), np.eye(3), strict=True)
    )
    return enu_flu(quaternions.product(about_z, about_y, about_x))


def estimate_of(t: Array, p_NED: Array, v_NED: Array, attitude: Series) -> Series:
    """Joins the attitude to the position, which each autopilot logs apart."""
    q = quaternions.interpolate(t, attitude.t, quaternions.continuous(attitude.values))
    return Series.of(t, enu(p_NED), quaternions.normalised(q), enu(v_NED))

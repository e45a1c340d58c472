"""Reads the camera's place on VINS's body from VINS, Kalibr and OpenVINS files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..errors import InputError
from ..geometry import Pose, Rotation, Vector
from ..geometry.vector import norm, vector
from .declare import boolean, matrix_entries, number
from .yaml_file import Repeated, read_yaml

MAX_LEVER_ARM = 3.0  # m; a longer one is probably in millimetres

T = TypeVar("T")


@dataclass(frozen=True)
class Calibration:
    """What a file says; None where it says nothing. `td` is the camera's time offset in seconds."""

    X_SC: Pose | None = None
    uses_imu: bool | None = None
    td: float | None = None


def read_calibration(path: Path) -> Calibration:
    # The file is another program's, and only the keys that we read need to be unambiguous.
    content = read_yaml(path, allow_repeats=True)

    def get(key: str, parse: Callable[[object], T]) -> T | None:
        try:
            return parse(_once(content[key])) if key in content else None
        except ValueError as error:
            raise InputError(f"{path}: {key}: {error}") from None

    if isinstance(camera := get("cam0", _once), dict):
        content |= camera
    X_SC = get("body_T_cam0", _pose) or get("T_imu_cam", _pose)
    if X_CS := get("T_cam_imu", _pose):
        X_SC = X_SC or X_CS.inverse()
    uses_imu = get("imu", boolean)
    if R_SC := get("extrinsicRotation", _rotation):
        p_SC = get("extrinsicTranslation", _translation)
        if p_SC is None:
            raise InputError(f"{path}: extrinsicTranslation: is missing")
        # These are VINS-Mono's keys, and it always has an IMU.
        X_SC, uses_imu = Pose(p_SC, R_SC), uses_imu is not False
    if uses_imu is not False and get("estimate_extrinsic", number(0, 2)) == 2:
        raise InputError(
            f"{path}: estimate_extrinsic: with 2, VINS ignores this file's matrix; point "
            "vins.config at the extrinsic_parameter.csv that VINS wrote"
        )
    td = get("td" if "td" in content else "timeshift_cam_imu", number(-10, 10, "s"))
    return Calibration(X_SC, uses_imu, td)


def _once(value: object) -> object:
    """Refuses a key that the file repeats."""
    if isinstance(value, Repeated):
        raise ValueError(f"is given twice (line {value.line})")
    return value


def _entries(value: object, count: int) -> list[float]:
    entries = matrix_entries(_once(value.get("data")) if isinstance(value, dict) else value)
    if len(entries) != count:
        raise ValueError(f"expected {count} numbers, got {len(entries)}")
    return entries


def _in_metres(p: Vector) -> Vector:
    if norm(p) > MAX_LEVER_ARM:
        raise ValueError(f"puts the camera {norm(p):.3g} m away; is it in metres?")
    return p


def _translation(value: object) -> Vector:
    return _in_metres(vector(_entries(value, 3)))


def _rotation(value: object) -> Rotation:
    return Rotation.from_matrix(np.reshape(_entries(value, 9), (3, 3)))


def _pose(value: object) -> Pose:
    p, R = Pose.from_matrix(np.reshape(_entries(value, 16), (4, 4)))
    return Pose(_in_metres(p), R)

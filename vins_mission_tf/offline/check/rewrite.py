"""Settings as text."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from ...errors import InputError
from ...geometry import Pose
from ...settings import Rig, Settings
from ...settings.calibration import Calibration
from ...settings.loader import DECLARED
from ..files import write_text

HEADING = "# Written by vins-mission-tf check."
_ORDER = ["use_sim_time", *DECLARED]


def _value(value: object) -> str:
    """Floats keep their point and lose their exponent, as ROS's own reader wants."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        text = f"{value:.9f}".rstrip("0")
        return text + "0" if text.endswith(".") else text
    plain = isinstance(value, str) and value.replace("/", "_").isidentifier() and value != "none"
    return str(value) if plain else json.dumps(value, ensure_ascii=False)


def lines(changes: Mapping[str, object]) -> str:
    return " and ".join(f"{name}: {_value(value)}" for name, value in changes.items())


def matrix_line(X: Pose) -> str:
    return f"data: {_value(tuple(X.matrix().ravel().tolist()))}"


def parameter_text(values: Mapping[str, object], comments: Mapping[str, str] = {}) -> str:
    text, section = f"{HEADING}\n/**:\n  ros__parameters:\n", ""
    for name in sorted(values, key=_ORDER.index):
        group, _, key = name.rpartition(".")
        if group and group != section:
            text += f"    {group}:\n"
        section, comment = group, f"  # {comments[name]}" if name in comments else ""
        text += f"{'  ' if group else ''}    {key}: {_value(values[name])}{comment}\n"
    return text


def write_new(path: Path, text: str) -> None:
    if path.is_file() and HEADING not in path.read_text(errors="replace"):
        raise InputError(f"{path}: was not written by check; give --write-params a new name")
    write_text(path, text)


def write_parameters(path: Path, settings: Settings, calibration: Calibration) -> None:
    """All that differs from the defaults. A corrected calibration goes into a file beside it."""
    defaults = {name: value for name, value, _ in Settings().parameters()}
    values = {name: value for name, value, _ in settings.parameters() if value != defaults[name]}
    if calibration.X_SC and calibration != Rig.from_settings(settings).calibration:
        values["vins.config"] = beside = path.with_suffix(".vins.yaml").absolute()
        said = {"imu": calibration.uses_imu, "td": calibration.td}
        keys = "".join(
            f"{key}: {_value(value)}\n" for key, value in said.items() if value is not None
        )
        write_new(beside, f"{HEADING}\n{keys}body_T_cam0:\n  {matrix_line(calibration.X_SC)}\n")
    if settings.origin.use_sim_time:
        values["use_sim_time"] = True
    for name, value in values.items():
        if isinstance(value, Path):
            values[name] = os.path.relpath(value.resolve(), path.resolve().parent)
    write_new(path, parameter_text(values))

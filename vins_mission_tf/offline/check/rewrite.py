"""Writes parameters as YAML."""

import json
from collections.abc import Mapping
from pathlib import Path

from ...geometry import Pose
from ...settings.loader import DECLARED
from ..files import as_utf8, write_own

HEADING = "# Written by vins-mission-tf check."
_ORDER = list(DECLARED)


def as_yaml(value: object) -> str:
    """Floats keep their point and lose their exponent, as ROS's own reader wants."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, float):
        text = f"{value:.9f}".rstrip("0")
        return text + "0" if text.endswith(".") else text
    plain = isinstance(value, str) and value.replace("/", "_").isidentifier() and value != "none"
    return str(value) if plain else as_utf8(json.dumps(value, ensure_ascii=False)).decode()


def lines(changes: Mapping[str, object]) -> str:
    return " and ".join(f"{name}: {as_yaml(value)}" for name, value in changes.items())


def matrix_line(X: Pose) -> str:
    return f"data: {as_yaml(tuple(X.matrix().ravel().tolist()))}"


def parameter_text(values: Mapping[str, object], comments: Mapping[str, str] = {}) -> str:
    text, section = f"{HEADING}\n/**:\n  ros__parameters:\n", ""
    for name in sorted(values, key=_ORDER.index):
        group, _, key = name.rpartition(".")
        if group != section:
            text += f"    {group}:\n"
        section = group
        comment = f"  # {' '.join(comments[name].split())}" if name in comments else ""
        text += f"      {key}: {as_yaml(values[name])}{comment}\n"
    return text


def write_new(path: Path, text: str) -> None:
    write_own(path, text, HEADING, "--write-params")

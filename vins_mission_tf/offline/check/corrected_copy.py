"""`--write-params`: the user's own file, with its comments and other nodes' sections, corrected."""

import os
from collections.abc import Mapping
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ...settings import Rig, Settings
from ...settings.calibration import Calibration
from ...settings.sections import own_sections
from ...settings.yaml_file import read_source
from .rewrite import HEADING, as_yaml, matrix_line, write_new


def write_corrected_copy(
    path: Path, source: Path, original: Settings, corrected: Settings, calibration: Calibration
) -> None:
    """`original` is what `source` holds. A corrected calibration goes into a file beside `path`."""
    before = {name: value for name, value, _ in original.parameters()}
    folder = path.resolve().parent
    moved = folder != source.parent.resolve()
    changes = {
        name: value
        for name, value, _ in corrected.parameters()
        if value != before[name] or (moved and isinstance(value, Path))
    }
    if calibration.X_SC and calibration != Rig.from_settings(corrected).calibration:
        changes["vins.config"] = beside = path.with_suffix(".vins.yaml")
        said = {"imu": calibration.uses_imu, "td": calibration.td}
        keys = "".join(f"{key}: {as_yaml(v)}\n" for key, v in said.items() if v is not None)
        write_new(beside, f"{HEADING}\n{keys}body_T_cam0:\n  {matrix_line(calibration.X_SC)}\n")
    for name, value in changes.items():
        if isinstance(value, Path):
            changes[name] = os.path.relpath(value.resolve(), folder)
    text = _edited(source, original.context.namespace, changes)
    write_new(path, text if HEADING in text else f"{HEADING}\n{text}")


def _edited(source: Path, namespace: str, changes: Mapping[str, object]) -> str:
    yaml, text = YAML(), StringIO()
    yaml.preserve_quotes, yaml.allow_duplicate_keys, yaml.width = True, True, 4096
    content = yaml.load(read_source(source).replace("\r\n", "\n"))
    sections = [own for _, own in own_sections(source, content, namespace) if isinstance(own, dict)]
    for name, value in changes.items():
        places = [place for section in sections for place in _places(section, name)]
        for mapping, key in places or [_new_place(sections[0], name)]:
            mapping[key] = yaml.load(as_yaml(value))
    yaml.dump(content, text)
    return text.getvalue()


def _places(mapping: dict[str, Any], name: str) -> list[tuple[dict[str, Any], str]]:
    """Where a parameter is given: under its dotted name, or within its group."""
    group, key = name.split(".")
    candidates = (mapping, name), (mapping.get(group) or {}, key)
    return [(holder, key) for holder, key in candidates if key in holder]


def _new_place(mapping: dict[str, Any], name: str) -> tuple[dict[str, Any], str]:
    group, key = name.split(".")
    return (mapping[group], key) if mapping.get(group) else (mapping, name)

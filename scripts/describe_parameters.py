"""Rewrites docs/parameters.md's table and config/mission.yaml from the declarations."""

import json
import textwrap
from itertools import groupby
from pathlib import Path

from vins_mission_tf.settings import Settings

ROOT = Path(__file__).resolve().parents[1]
TABLE_HEAD = "| Parameter | Default | Range | Meaning |\n|---|---|---|---|\n"
YAML_HEAD = """\
# Every parameter, for every node and command. Copy this file and set at least the mount.
# A line that is commented out shows an example; left out, the value is worked out as described.
# Paths are relative to this file. An empty topic turns that input off.
/**:
  ros__parameters:
"""
# What the shipped file sets, so that it starts and records.
CHOSEN = {
    "vins.topic": "camera_pose",
    "mount.rpy_deg": [0.0, 0.0, 0.0],
    "record.folder": "~/flights",
}


def table() -> str:
    rows = (
        f"| `{name}` | {'unset' if value is None else f'`{json.dumps(value)}`'} "
        f"| {about.allowed()} | {about.help} |\n"
        for name, value, about in Settings().parameters()
    )
    return TABLE_HEAD + "".join(rows)


def parameter_file() -> str:
    text = YAML_HEAD
    for section, group in groupby(Settings().parameters(), lambda row: row[0].split(".")[0]):
        rows = [(name, CHOSEN.get(name, default), about) for name, default, about in group]
        # ROS's reader refuses a section with nothing in it, so such a one gets dotted names.
        nested = any(value is not None for _, value, _ in rows)
        text += f"\n    {section}:\n" if nested else "\n"
        for name, value, about in rows:
            key, indent = (name.split(".")[1], " " * 6) if nested else (name, " " * 4)
            text += "".join(f"{indent}# {line}\n" for line in textwrap.wrap(about.help, 90))
            shown = json.dumps(about.example if value is None else value)
            text += f"{indent}{'# ' if value is None else ''}{key}: {shown}\n"
    return text


if __name__ == "__main__":
    page = ROOT / "docs" / "parameters.md"
    page.write_text(page.read_text().partition(TABLE_HEAD)[0] + table())
    (ROOT / "config" / "mission.yaml").write_text(parameter_file())

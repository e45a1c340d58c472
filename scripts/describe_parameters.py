"""Rewrites docs/parameters.md's table and config/mission.yaml from the declarations."""

import json
import textwrap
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
# What the shipped file sets, so that it starts; and examples for what it leaves unset.
CHOSEN = {"vins.topic": "camera_pose", "mount.rpy_deg": [0.0, 0.0, 0.0]}
EXAMPLES = {
    "vins.config": "~/vins/config/my_drone.yaml",
    "vins.pose_of": "body",
    "vins.gravity_aligned": True,
    "vins.twist_in": "world",
    "vins.time_offset": 0.0,
    "attitude.convention": "enu_flu",
    "flight_imu.axes": "flu",
    "camera_imu.topic": "camera/camera/imu",
    "camera_imu.xyz": [-0.01174, -0.00552, 0.0051],
    "camera_imu.rpy_deg": [-90.0, 0.0, -90.0],
    "origin.xyz": [0.0, 0.0, 0.0],
    "autopilot.armed_topic": "mavros/state",
    "autopilot.pose_topic": "mavros/local_position/pose",
    "autopilot.setpoint_topic": "mavros/setpoint_position/local",
    "autopilot.max_age": 0.3,
    "autopilot.feed_topic": "mavros/odometry/out",
    "tf.prefix": "uav1/",
    "pico.log": "trackingData.txt",
    "pico.left_home_xyz": [0.4, 0.2, 0.3],
    "pico.left_home_rpy_deg": [180.0, 0.0, 0.0],
    "pico.right_home_xyz": [0.4, -0.2, 0.3],
    "pico.right_home_rpy_deg": [180.0, 0.0, 0.0],
    "pico.workspace_min": [0.2, -0.4, 0.05],
    "pico.workspace_max": [0.7, 0.4, 0.6],
    "pico.max_speed": 0.5,
    "pico.max_turn_rate_deg": 120.0,
    "carla.drones": ["drone_1", "drone_2"],
    "carla.offset": [172.2, -183.86, 27.45],
}


def table() -> str:
    rows = (
        f"| `{name}` | {'unset' if value is None else f'`{json.dumps(value)}`'} "
        f"| {about.allowed()} | {about.help} |\n"
        for name, value, about in Settings().parameters()
    )
    return TABLE_HEAD + "".join(rows)


def parameter_file() -> str:
    text, last = YAML_HEAD, None
    for name, default, about in Settings().parameters():
        section, key = name.split(".")
        text += f"\n    {section}:\n" if section != last else ""
        text += "".join(f"      # {line}\n" for line in textwrap.wrap(about.help, 90))
        value, last = CHOSEN.get(name, default), section
        shown = json.dumps(EXAMPLES[name] if value is None else value)
        text += f"      {'# ' if value is None else ''}{key}: {shown}\n"
    return text


if __name__ == "__main__":
    page = ROOT / "docs" / "parameters.md"
    page.write_text(page.read_text().partition(TABLE_HEAD)[0] + table())
    (ROOT / "config" / "mission.yaml").write_text(parameter_file())

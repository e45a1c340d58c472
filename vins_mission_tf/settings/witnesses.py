"""The parameters of what can testify against the odometry."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from ..geometry import Vector
from .declare import boolean, choice, number, parameter, path, topic_name, triple
from .sources import PoseOf, SourceTwistAxes


@dataclass(frozen=True)
class Backup:
    topic: str = parameter(
        "",
        topic_name,
        "A second odometry. It is a witness, and takes over while `vins.topic` is held back. "
        "Never the autopilot's own estimate, which echoes our feed.",
    )
    pose_of: str = parameter(
        "aircraft", choice(*(kind.value for kind in PoseOf)), "As `vins.pose_of`."
    )
    config: Path | None = parameter(None, path, "As `vins.config`.", example="~/vins/second.yaml")
    gravity_aligned: bool = parameter(True, boolean, "As `vins.gravity_aligned`.")
    twist_in: SourceTwistAxes | None = parameter(
        None, choice(*get_args(SourceTwistAxes)), "As `vins.twist_in`.", example="body"
    )
    time_offset: float | None = parameter(
        None, number(-4e9, 4e9, "s"), "As `vins.time_offset`.", example=0.0
    )
    fixed_world: bool = parameter(False, boolean, "As `vins.fixed_world`.")
    xyz: Vector | None = parameter(
        None,
        triple(3, "m"),
        "Where its camera or sensor is, as `mount.xyz`. Unset: the same.",
        example=[0.0, 0.0, 0.1],
    )
    rpy_deg: Vector | None = parameter(
        None,
        triple(360, "degrees"),
        "How that is turned, as `mount.rpy_deg`. Unset: the same.",
        example=[0.0, 0.0, 0.0],
    )


@dataclass(frozen=True)
class Barometer:
    topic: str | None = parameter(
        None,
        topic_name,
        "FluidPressure, in any unit. Unset: `mavros/imu/static_pressure`, if it is heard.",
        example="mavros/imu/static_pressure",
    )


@dataclass(frozen=True)
class Gnss:
    topic: str | None = parameter(
        None,
        topic_name,
        "The receiver's own fix, never the autopilot's estimate: NavSatFix or "
        "`px4_msgs/SensorGps`. Unset: the link's usual topic, if it is heard.",
        example="mavros/global_position/raw/fix",
    )

"""The parameters of the mission frame and of the aircraft's outputs."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from ..geometry import Vector
from .declare import choice, frame, matching, number, parameter, triple

Trigger = Literal["auto", "service", "at_once"]
OriginAxes = Literal["nose", "enu", "north"]
TwistAxes = Literal["body", "mission"]
AccelerationFrame = Literal["mission", "level"]
TfLink = Literal["base_link", "inverse", "none"]
StaticFrames = Literal["mount", "carla"]


@dataclass(frozen=True)
class Latch:
    trigger: Trigger = parameter(
        "auto",
        choice(*get_args(Trigger)),
        "`auto`: the first rest. `service`: the first rest after a call to `mission/relatch`. "
        "`at_once`: as soon as the odometry has proved itself, even in flight, and after a loss.",
    )
    window: float = parameter(1.0, number(0.5, 4, "s"), "Seconds of rest that are averaged.")
    max_drift: float = parameter(
        0.006,
        number(0.0005, 0.1, "m"),
        "Metres that the smoothed position may wander at rest. A steady hover can stay in 0.01.",
    )
    max_mount_error_deg: float = parameter(
        5.0, number(1, 30, "degrees"), "Disagreement with gravity that blocks the latch."
    )


@dataclass(frozen=True)
class Origin:
    xyz: Vector | None = parameter(
        None,
        triple(1e5, "m"),
        "The aircraft's place in `mission` at the latch. Unset: zero. If it is set, `mission` "
        "takes no `tf.prefix`, so that aircraft on surveyed pads share one frame.",
        example=[0.0, 0.0, 0.0],
    )
    yaw_deg: float = parameter(
        0.0,
        number(-360, 360, "degrees"),
        "The aircraft's yaw in `mission` at the latch, added to what `origin.axes` gives. "
        "Positive is to the left.",
    )
    axes: OriginAxes = parameter(
        "nose",
        choice(*get_args(OriginAxes)),
        "Where x points: along the `nose`, east (`enu`) or `north`. "
        "The last two take the autopilot's heading, and are only as good as its compass.",
    )

    def yaw(self, heading: float | None) -> float:
        """The aircraft's yaw in M, in radians, if it is latched with this compass heading."""
        if heading is None or self.axes == "nose":
            return math.radians(self.yaw_deg)
        heading_of_x = math.pi / 2 if self.axes == "enu" else 0.0
        return heading_of_x - heading + math.radians(self.yaw_deg)


@dataclass(frozen=True)
class FastOdometry:
    twist_in: TwistAxes = parameter(
        "body",
        choice(*get_args(TwistAxes)),
        "The axes of its twist: `body` as ROS defines it, or `mission` for px4ctrl.",
    )


@dataclass(frozen=True)
class Acceleration:
    frame: AccelerationFrame = parameter(
        "mission",
        choice(*get_args(AccelerationFrame)),
        "`mission`, or `level`, which turns with the nose and needs no latch.",
    )


@dataclass(frozen=True)
class Tf:
    publish: TfLink = parameter(
        "base_link",
        choice(*get_args(TfLink)),
        "`base_link`: mission is its parent. `inverse`: mission is its child, so that another "
        "node may be its parent. `none`: the two are not linked.",
    )
    static: StaticFrames = parameter(
        "mount",
        choice(*get_args(StaticFrames)),
        "What `static_tf_node` publishes. The launch files set it.",
    )
    prefix: str | None = parameter(
        None,
        matching(r"([\w.-][\w./-]*)?", "a prefix such as uav1/"),
        "Put before each frame of the aircraft or headset. Unset: the namespace and a slash.",
        example="uav1/",
    )
    mission: str = parameter("mission", frame, "M: level, at the take-off point.")
    base_link: str = parameter("base_link", frame, "B: the aircraft.")
    base_level: str = parameter("base_level", frame, "H: level, under the nose.")
    camera_link: str = parameter("camera_link", frame, "The left camera, in FLU axes.")
    camera_optical: str = parameter("vins_camera_optical", frame, "C: the same in optical axes.")
    world: str = parameter("world", frame, "W: VINS's world.")
    autopilot: str = parameter("autopilot", frame, "L: the autopilot's local frame, as ENU.")
    map: str = parameter("map", frame, "P: the parent of `mission`, with `vins.corrected_topic`.")
    north: str = parameter("north", frame, "N: north, west, up.")
    enu: str = parameter("enu", frame, "A: east, north, up.")

"""The parameters of the aircraft's sensors: their topics, axes and places."""

from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Literal, get_args

from ..geometry import Vector
from .declare import boolean, choice, number, parameter, path, topic_name, triple

SourceTwistAxes = Literal["world", "body"]
AttitudeConvention = Literal["enu_flu", "ned_frd"]
ImuAxes = Literal["flu", "frd"]
ForceUnit = Literal["m/s2", "g"]


class PoseOf(Enum):
    """The values of `vins.pose_of`."""

    BODY = "body"
    CAMERA = "camera"
    AIRCRAFT = "aircraft"
    SENSOR = "sensor"


@dataclass(frozen=True)
class Vins:
    topic: str = parameter(
        "odometry",
        topic_name,
        "Odometry, PoseStamped, PoseWithCovarianceStamped or TransformStamped.",
    )
    config: Path | None = parameter(
        None,
        path,
        "VINS's own YAML, or a Kalibr or OpenVINS chain. Gives `X_SC`, `imu` and `td`.",
        example="~/vins/config/my_drone.yaml",
    )
    pose_of: str | None = parameter(
        None,
        choice(*(kind.value for kind in PoseOf)),
        "Whose pose the topic carries: VINS's `body`; the `camera`, in optical axes; a `sensor` "
        "with x forward, y left and z up, such as a lidar; or the `aircraft`. "
        "Unset: `camera` for a topic called `camera_pose`, else `body`.",
        example="body",
    )
    gravity_aligned: bool | None = parameter(
        None,
        boolean,
        "Whether VINS's world has z up. Unset: the file's `imu`, else false.",
        example=True,
    )
    twist_in: SourceTwistAxes | None = parameter(
        None,
        choice(*get_args(SourceTwistAxes)),
        "The axes of the topic's velocity: `world` (VINS) or `body` (OpenVINS, T265, ZED). "
        "Unset: whichever agrees with the poses.",
        example="world",
    )
    time_offset: float | None = parameter(
        None,
        number(-4e9, 4e9, "s"),
        "Seconds added to an odometry stamp to reach the attitude's clock. "
        "Unset: the file's `td`, except on `imu_propagate`, `odomimu` and `poseimu`.",
        example=0.0,
    )
    fixed_world: bool = parameter(
        False,
        boolean,
        "True where the world never moves, as in a capture room. A jump is then another body, "
        "and is waited out.",
    )
    corrected_topic: str = parameter(
        "",
        topic_name,
        "The same body's pose after loop closure, such as VINS-Fusion's `odometry_rect`. "
        "It moves `mission` in TF's `map`, and never reaches the autopilot.",
    )


@dataclass(frozen=True)
class AttitudeSource:
    topic: str = parameter(
        "mavros/imu/data", topic_name, "Imu, PoseStamped or `px4_msgs/VehicleAttitude`."
    )
    convention: AttitudeConvention | None = parameter(
        None,
        choice(*get_args(AttitudeConvention)),
        "`enu_flu` or `ned_frd`. Unset: `ned_frd` for px4_msgs, else `enu_flu`.",
        example="enu_flu",
    )


@dataclass(frozen=True)
class FlightImu:
    topic: str = parameter("mavros/imu/data_raw", topic_name, "Imu or `px4_msgs/SensorCombined`.")
    axes: ImuAxes | None = parameter(
        None,
        choice(*get_args(ImuAxes)),
        "`flu` or `frd`. Unset: `frd` for px4_msgs and for a frame called `*_ned` or `*_frd`.",
        example="flu",
    )


@dataclass(frozen=True)
class CameraImu:
    topic: str | None = parameter(
        None,
        topic_name,
        "The Imu inside the camera or the `sensor`. "
        "Unset: `camera/camera/imu` if the file has a camera's mount, else none.",
        example="camera/camera/imu",
    )
    xyz: Vector | None = parameter(
        None,
        triple(1, "m"),
        "Its place in `camera_link`, in metres. Unset: as in a D435i; zero for a `sensor`.",
        example=[-0.01174, -0.00552, 0.0051],
    )
    rpy_deg: Vector | None = parameter(
        None,
        triple(360, "degrees"),
        "Roll, pitch and yaw of its axes in `camera_link`. "
        "Unset: optical axes, which are [-90, 0, -90]; zero for a `sensor`.",
        example=[-90.0, 0.0, -90.0],
    )
    units: ForceUnit = parameter(
        "m/s2",
        choice(*get_args(ForceUnit)),
        "The unit of its acceleration: `m/s2`, or `g` for a Livox.",
    )


@dataclass(frozen=True)
class Mount:
    xyz: Vector = parameter(
        (0.0, 0.0, 0.0),
        triple(3, "m"),
        "Where the left camera, or the `sensor`, is in `base_link`: metres forward, left and up.",
    )
    rpy_deg: Vector | None = parameter(
        None,
        triple(360, "degrees"),
        "Its roll, pitch and yaw. Positive pitch looks down, and a roll of 180 is upside down. "
        "Needed wherever the camera or the sensor is used.",
    )
    from_vins: bool = parameter(
        False, boolean, "True where VINS runs on the flight controller's IMU: `X_SC` is the mount."
    )

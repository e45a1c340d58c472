"""The parameters of the aircraft's chains."""

from dataclasses import dataclass
from pathlib import Path

from ..geometry import Vector
from .declare import boolean, choice, frame, matching, number, parameter, path, topic, triple


@dataclass(frozen=True)
class Vins:
    topic: str = parameter(
        "odometry",
        topic,
        "Odometry, PoseStamped, PoseWithCovarianceStamped or TransformStamped.",
    )
    config: Path | None = parameter(
        None, path, "VINS's own YAML, or a Kalibr or OpenVINS chain. Gives `X_SC`, `imu` and `td`."
    )
    pose_of: str | None = parameter(
        None,
        choice("body", "camera", "aircraft"),
        "Whose pose the topic carries: VINS's `body`, the optical `camera`, or the `aircraft`. "
        "Unset: `camera` for a topic called `camera_pose`, else `body`.",
    )
    gravity_aligned: bool | None = parameter(
        None, boolean, "Whether VINS's world has z up. Unset: the file's `imu`, else false."
    )
    twist_in: str | None = parameter(
        None,
        choice("world", "body"),
        "The axes of the topic's velocity: `world` (VINS) or `body` (OpenVINS, Isaac). "
        "Unset: whichever agrees with the poses.",
    )
    time_offset: float | None = parameter(
        None,
        number(-4e9, 4e9, "s"),
        "Seconds added to an odometry stamp to reach the attitude's clock. "
        "Unset: the file's `td`, except on `imu_propagate`, `odomimu` and `poseimu`.",
    )


@dataclass(frozen=True)
class AttitudeSource:
    topic: str = parameter(
        "mavros/imu/data", topic, "Imu, PoseStamped or `px4_msgs/VehicleAttitude`."
    )
    convention: str | None = parameter(
        None,
        choice("enu_flu", "ned_frd"),
        "`enu_flu` or `ned_frd`. Unset: `ned_frd` for px4_msgs, else `enu_flu`.",
    )


@dataclass(frozen=True)
class FlightImu:
    topic: str = parameter("mavros/imu/data_raw", topic, "Imu or `px4_msgs/SensorCombined`.")
    axes: str | None = parameter(
        None,
        choice("flu", "frd"),
        "`flu` or `frd`. Unset: `frd` for px4_msgs and for a frame called `*_ned` or `*_frd`.",
    )


@dataclass(frozen=True)
class CameraImu:
    topic: str | None = parameter(
        None,
        topic,
        "The camera's Imu, in optical axes. Unset: `camera/camera/imu` if the mount is known.",
    )
    xyz: Vector = parameter(
        (-0.01174, -0.00552, 0.0051), triple(1, "m"), "Its place in `camera_link`, in metres."
    )


@dataclass(frozen=True)
class Mount:
    xyz: Vector = parameter(
        (0.0, 0.0, 0.0),
        triple(3, "m"),
        "The left camera's place in `base_link`: metres forward, left and up.",
    )
    rpy_deg: Vector | None = parameter(
        None,
        triple(360, "degrees"),
        "Roll, pitch and yaw of `camera_link`. Positive pitch looks down. "
        "Needed wherever the camera is used.",
    )
    from_vins: bool = parameter(
        False, boolean, "True where VINS runs on the flight controller's IMU: `X_SC` is the mount."
    )


@dataclass(frozen=True)
class Latch:
    trigger: str = parameter(
        "auto",
        choice("auto", "service", "at_once"),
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
class Guard:
    timeout: float = parameter(
        0.24, number(0.05, 2, "s"), "Seconds without odometry after which all output stops."
    )
    max_age: float = parameter(
        0.5, number(0.05, 2, "s"), "Odometry later than this many seconds is not passed on."
    )
    max_step: float = parameter(
        0.5, number(0.1, 5, "m"), "Metres from the predicted position that count as a jump."
    )
    max_speed: float = parameter(
        40.0, number(1, 200, "m/s"), "A speed in m/s that only a runaway reaches."
    )


@dataclass(frozen=True)
class CovarianceFloor:
    position: float = parameter(
        0.1, number(1e-4, 10, "m"), "Standard deviation in metres, where the source gives none."
    )
    orientation: float = parameter(0.05, number(1e-4, 1, "rad"), "The same in radians.")
    velocity: float = parameter(0.15, number(1e-4, 10, "m/s"), "The same in m/s.")


@dataclass(frozen=True)
class FastOdometry:
    twist_in: str = parameter(
        "body",
        choice("body", "mission"),
        "The axes of its twist: `body` as ROS defines it, or `mission` for px4ctrl.",
    )


@dataclass(frozen=True)
class Acceleration:
    frame: str = parameter(
        "mission",
        choice("mission", "level"),
        "`mission`, or `level`, which turns with the nose and needs no latch.",
    )


@dataclass(frozen=True)
class Autopilot:
    armed_topic: str = parameter(
        "",
        topic,
        "Bool, `mavros_msgs/State` or `px4_msgs/VehicleControlMode`. With it, the origin follows "
        "the aircraft until the first arming and is latched only while disarmed.",
    )
    stamps: str = parameter(
        "message",
        choice("message", "receipt"),
        "`receipt` stamps attitude and flight IMU on arrival, for an unsynchronised autopilot.",
    )
    feed: str = parameter(
        "none",
        choice("none", "mavros", "px4"),
        "Send the pose to the autopilot: `mavros` or `px4`.",
    )
    feed_topic: str | None = parameter(
        None, topic, "Unset: `mavros/odometry/out` or `fmu/in/vehicle_visual_odometry`."
    )


@dataclass(frozen=True)
class Tf:
    publish: str = parameter(
        "base_link",
        choice("base_link", "inverse", "none"),
        "`base_link`: mission is its parent. `inverse`: mission is its child, so that another "
        "node may be its parent. `none`: the two are not linked.",
    )
    static: str = parameter(
        "mount",
        choice("mount", "carla"),
        "What `static_tf_node` publishes. The launch files set it.",
    )
    prefix: str | None = parameter(
        None,
        matching(r"([\w.-][\w./-]*)?", "a prefix such as uav1/"),
        "Put before each frame of the aircraft or headset. Unset: the namespace and a slash.",
    )
    mission: str = parameter("mission", frame, "M: level, at the take-off point.")
    base_link: str = parameter("base_link", frame, "B: the aircraft.")
    base_level: str = parameter("base_level", frame, "H: level, under the nose.")
    camera_link: str = parameter("camera_link", frame, "The left camera, in FLU axes.")
    camera_optical: str = parameter("vins_camera_optical", frame, "C: the same in optical axes.")
    world: str = parameter("world", frame, "W: VINS's world.")
    north: str = parameter("north", frame, "N: north, west, up.")
    enu: str = parameter("enu", frame, "A: east, north, up.")

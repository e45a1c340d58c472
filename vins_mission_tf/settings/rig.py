"""The aircraft as the parameters and the calibration file describe it together."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

from ..errors import InputError
from ..geometry import Pose, Rotation
from ..geometry.conventions import R_FLU_FRD, R_FLU_OPTICAL
from ..geometry.vector import ZERO
from .calibration import Calibration, read_calibration
from .schema import Settings
from .sources import CameraImu, PoseOf

X_LINK_C = Pose(R=R_FLU_OPTICAL)
X_LINK_D435I_IMU = Pose((-0.01174, -0.00552, 0.0051), R_FLU_OPTICAL)
OPENVINS_TOPICS = ("odomimu", "poseimu")
# These are stamped on the IMU's clock, so the camera's time offset, `td`, is in them already.
IMU_STAMPED_TOPICS = ("imu_propagate", *OPENVINS_TOPICS)


@dataclass(frozen=True)
class Rig:
    """Where everything sits on the aircraft, B. A pose is None where the rig has no such part.

    S is whatever the odometry gives the pose of. LINK is the mounted camera or sensor, in FLU
    axes; C is the camera in optical axes; and I is the IMU inside the camera or sensor.
    """

    pose_of: PoseOf
    X_SB: Pose
    X_B_LINK: Pose | None
    X_BC: Pose | None
    X_BI: Pose | None
    camera_imu_topic: str
    gravity_aligned: bool
    time_offset: float
    """Seconds."""
    local_orientation_covariance: bool
    """Whether the odometry's orientation covariance is in S's axes, and not in its world's."""
    calibration: Calibration
    notices: tuple[str, ...]
    """One line for each parameter that is set, and does less than the user may think."""

    @staticmethod
    def from_settings(settings: Settings, calibration: Calibration | None = None) -> "Rig":
        """Raises InputError where the settings contradict each other or leave something open."""
        vins, pose_of = settings.vins, _pose_of(settings)
        if pose_of is PoseOf.SENSOR and settings.mount.from_vins:
            raise settings.error(
                "mount.from_vins",
                "takes a camera's mount from VINS's file, but vins.pose_of is sensor; "
                "remove it, and give mount.xyz and mount.rpy_deg",
            )
        calibration = calibration or _calibration(settings, pose_of)
        X_B_LINK = _mount(settings, calibration)
        X_BC = X_B_LINK @ X_LINK_C if X_B_LINK and pose_of is not PoseOf.SENSOR else None

        X_SB = Pose()
        if vins.topic and pose_of is not PoseOf.AIRCRAFT:
            X_S_LINK = _X_S_LINK(settings, pose_of, calibration)
            X_SB = X_S_LINK @ _required_mount(settings, X_B_LINK).inverse()

        imu_topic, X_BI = settings.camera_imu.topic, None
        if imu_topic is None:
            imu_topic = "camera/camera/imu" if X_BC else ""
        if imu_topic:
            X_BI = _required_mount(settings, X_B_LINK) @ imu_in_link(settings)

        aligned = calibration.uses_imu if vins.gravity_aligned is None else vins.gravity_aligned
        td = None if _topic_leaf(settings) in IMU_STAMPED_TOPICS else calibration.td
        rig = Rig(
            pose_of=pose_of,
            X_SB=X_SB,
            X_B_LINK=X_B_LINK,
            X_BC=X_BC,
            X_BI=X_BI,
            camera_imu_topic=imu_topic,
            gravity_aligned=bool(aligned),
            time_offset=(td or 0.0) if vins.time_offset is None else vins.time_offset,
            local_orientation_covariance=_topic_leaf(settings) in OPENVINS_TOPICS,
            calibration=calibration,
            notices=(),
        )
        _refuse_contradictions(settings, rig)
        return replace(rig, notices=tuple(_notices(settings, rig)))


def imu_in_link(settings: Settings) -> Pose:
    """`X_LINK_I`. What the file leaves unset is as in a D435i, or zero for a sensor."""
    imu = settings.camera_imu
    p, R = Pose() if _pose_of(settings) is PoseOf.SENSOR else X_LINK_D435I_IMU
    return Pose(imu.xyz or p, Rotation.from_rpy_deg(*imu.rpy_deg) if imu.rpy_deg else R)


def _topic_leaf(settings: Settings) -> str:
    return settings.vins.topic.rpartition("/")[2]


def _pose_of(settings: Settings) -> PoseOf:
    if settings.vins.pose_of:
        return PoseOf(settings.vins.pose_of)
    return PoseOf.CAMERA if _topic_leaf(settings) == "camera_pose" else PoseOf.BODY


def _calibration(settings: Settings, pose_of: PoseOf) -> Calibration:
    used = (settings.vins.topic or settings.mount.from_vins) and pose_of is not PoseOf.SENSOR
    if settings.vins.config is None or not used:
        return Calibration()
    try:
        return read_calibration(settings.vins.config)
    except InputError as error:
        raise settings.error("vins.config", str(error)) from None


def _X_S_LINK(settings: Settings, pose_of: PoseOf, calibration: Calibration) -> Pose:
    if pose_of is PoseOf.SENSOR:
        return Pose()
    X_SC = _required_X_SC(settings, calibration) if pose_of is PoseOf.BODY else Pose()
    return X_SC @ X_LINK_C.inverse()


def _required_X_SC(settings: Settings, calibration: Calibration) -> Pose:
    if calibration.X_SC is None:
        lack = f"{settings.vins.config} has none" if settings.vins.config else "no file is given"
        raise settings.error(
            "vins.config",
            "the camera's place on VINS's body (body_T_cam0, T_imu_cam or T_cam_imu) is needed "
            f"with vins.pose_of: body and with mount.from_vins, but {lack}; "
            "for a lidar or a tracking camera, set vins.pose_of: sensor",
        )
    return calibration.X_SC


def _mount(settings: Settings, calibration: Calibration) -> Pose | None:
    """`X_B_LINK`."""
    mount = settings.mount
    if not mount.from_vins:
        return mount.rpy_deg and Pose(mount.xyz, Rotation.from_rpy_deg(*mount.rpy_deg))
    if mount.rpy_deg not in (None, ZERO) or mount.xyz != ZERO:
        raise settings.error("mount.from_vins", "replaces mount.xyz and mount.rpy_deg; remove them")
    R_BS = R_FLU_FRD if settings.flight_imu.axes == "frd" else Rotation()
    return Pose(R=R_BS) @ _required_X_SC(settings, calibration) @ X_LINK_C.inverse()


def _required_mount(settings: Settings, X_B_LINK: Pose | None) -> Pose:
    if X_B_LINK is None:
        device = "sensor" if _pose_of(settings) is PoseOf.SENSOR else "camera"
        raise settings.error(
            "mount.rpy_deg",
            f"is needed because the {device} is used; [0, 0, 0] looks straight ahead, "
            "and positive pitch looks down",
        )
    return X_B_LINK


def _refuse_contradictions(settings: Settings, rig: Rig) -> None:
    if not settings.attitude.topic and not (settings.vins.topic and rig.gravity_aligned):
        raise settings.error("attitude.topic", "is needed unless VINS's world is gravity aligned")
    if not (settings.vins.topic or settings.flight_imu.topic or rig.camera_imu_topic):
        raise settings.error("vins.topic", "is empty and so are both IMU topics: nothing to do")
    if rig.camera_imu_topic.endswith(("accel/sample", "gyro/sample")):
        raise settings.error(
            "camera_imu.topic", "holds half an IMU; start the camera with unite_imu_method:=2"
        )
    if settings.autopilot.feed != "none" and not settings.vins.topic:
        raise settings.error("autopilot.feed", "needs vins.topic")
    named: dict[str, str] = {}
    for key in (
        f.name for f in fields(settings.tf) if f.name not in ("publish", "static", "prefix")
    ):
        if (other := named.setdefault(getattr(settings.tf, key), key)) != key:
            raise settings.error(f"tf.{key}", f"names the same frame as tf.{other}")


def _notices(settings: Settings, rig: Rig) -> Iterator[str]:
    vins, mount = settings.vins, settings.mount
    choice = f"vins.pose_of: {rig.pose_of.value}"
    if vins.config and not _calibration_matters(settings, rig):
        yield f"vins.config is ignored: {choice} needs nothing from it"
    if rig.pose_of is PoseOf.AIRCRAFT and any((*mount.xyz, *(mount.rpy_deg or ()))):
        effect = "only place the camera" if rig.X_B_LINK else "are ignored"
        yield (
            f"mount.xyz and mount.rpy_deg {effect}: with {choice} they do not move the pose. "
            "If the topic is the pose of a lidar or another sensor, set vins.pose_of: sensor"
        )
    if rig.pose_of is PoseOf.SENSOR and settings.tf.camera_optical != Settings().tf.camera_optical:
        yield f"tf.camera_optical is ignored: {choice} has no optical frame"
    # Files that list every parameter give the D435i's place, whatever the rig.
    imu_defaults = CameraImu(), CameraImu(xyz=X_LINK_D435I_IMU.p)
    if (
        settings.camera_imu.topic is None
        and not rig.X_BI
        and settings.camera_imu not in imu_defaults
    ):
        yield f"the camera_imu section is ignored: with {choice} it needs camera_imu.topic"


def _calibration_matters(settings: Settings, rig: Rig) -> bool:
    vins, calibration = settings.vins, rig.calibration
    return (
        rig.pose_of is PoseOf.BODY
        or settings.mount.from_vins
        or (vins.gravity_aligned is None and calibration.uses_imu is not None)
        or (vins.time_offset is None and calibration.td is not None)
    )

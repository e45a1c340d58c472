"""The aircraft as the parameters and the calibration file describe it together."""

from dataclasses import dataclass, fields

from ..errors import InputError
from ..geometry import Pose, Rotation
from ..geometry.conventions import R_FLU_FRD, R_FLU_OPTICAL
from ..geometry.vector import ZERO
from .calibration import Calibration, read_calibration
from .schema import Settings

X_LINK_C = Pose(R=R_FLU_OPTICAL)
OPENVINS_TOPICS = ("odomimu", "poseimu")
IMU_STAMPED_TOPICS = ("imu_propagate", *OPENVINS_TOPICS)


@dataclass(frozen=True)
class Rig:
    """S is whatever the odometry gives the pose of, and I is the camera's IMU."""

    pose_of: str
    X_SB: Pose
    X_BC: Pose | None
    X_BI: Pose | None
    camera_imu_topic: str
    gravity_aligned: bool
    time_offset: float
    local_orientation_covariance: bool
    calibration: Calibration

    @staticmethod
    def from_settings(settings: Settings, calibration: Calibration | None = None) -> "Rig":
        """Raises InputError where the settings contradict each other or leave something open."""
        vins = settings.vins
        leaf = vins.topic.rpartition("/")[2]
        pose_of = vins.pose_of or ("camera" if leaf == "camera_pose" else "body")
        calibration = calibration or _calibration(settings)
        X_BC = _mount(settings, calibration)

        X_SB = Pose()
        if vins.topic and pose_of != "aircraft":
            X_SC = _required_X_SC(settings, calibration) if pose_of == "body" else Pose()
            X_SB = X_SC @ _required_mount(settings, X_BC).inverse()

        imu_topic, X_BI = settings.camera_imu.topic, None
        if imu_topic is None:
            imu_topic = "camera/camera/imu" if X_BC else ""
        if imu_topic:
            X_LINK_I = Pose(settings.camera_imu.xyz, R_FLU_OPTICAL)
            X_BI = _required_mount(settings, X_BC) @ X_LINK_C.inverse() @ X_LINK_I

        aligned = calibration.uses_imu if vins.gravity_aligned is None else vins.gravity_aligned
        td = None if leaf in IMU_STAMPED_TOPICS else calibration.td
        rig = Rig(
            pose_of=pose_of,
            X_SB=X_SB,
            X_BC=X_BC,
            X_BI=X_BI,
            camera_imu_topic=imu_topic,
            gravity_aligned=bool(aligned),
            time_offset=(td or 0.0) if vins.time_offset is None else vins.time_offset,
            local_orientation_covariance=leaf in OPENVINS_TOPICS,
            calibration=calibration,
        )
        _check(settings, rig)
        return rig


def _calibration(settings: Settings) -> Calibration:
    if settings.vins.config is None or not (settings.vins.topic or settings.mount.from_vins):
        return Calibration()
    try:
        return read_calibration(settings.vins.config)
    except InputError as error:
        raise settings.error("vins.config", str(error)) from None


def _required_X_SC(settings: Settings, calibration: Calibration) -> Pose:
    if calibration.X_SC is None:
        lack = f"{settings.vins.config} has none" if settings.vins.config else "no file is given"
        raise settings.error(
            "vins.config",
            "the camera's place on VINS's body (body_T_cam0, T_imu_cam or T_cam_imu) is needed "
            f"with vins.pose_of: body and with mount.from_vins, but {lack}",
        )
    return calibration.X_SC


def _mount(settings: Settings, calibration: Calibration) -> Pose | None:
    mount = settings.mount
    if not mount.from_vins:
        if mount.rpy_deg is None:
            return None
        return Pose(mount.xyz, Rotation.from_rpy_deg(*mount.rpy_deg)) @ X_LINK_C
    if mount.rpy_deg not in (None, ZERO) or mount.xyz != ZERO:
        raise settings.error("mount.from_vins", "replaces mount.xyz and mount.rpy_deg; remove them")
    R_BS = R_FLU_FRD if settings.flight_imu.axes == "frd" else Rotation()
    return Pose(R=R_BS) @ _required_X_SC(settings, calibration)


def _required_mount(settings: Settings, X_BC: Pose | None) -> Pose:
    if X_BC is None:
        raise settings.error(
            "mount.rpy_deg",
            "is needed because the camera is used; [0, 0, 0] looks straight ahead, "
            "and positive pitch looks down",
        )
    return X_BC


def _check(settings: Settings, rig: Rig) -> None:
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

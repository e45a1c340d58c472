"""The parameters that state a mount which `check` has measured."""

from collections.abc import Mapping

from ...geometry import Rotation
from ...settings.rig import imu_in_link
from .case import MAX_MOUNT_ERROR, Case
from .series import Source


def rpy_deg(R: Rotation) -> tuple[float, ...]:
    """Rounded for a parameter file. Adding zero turns -0.0 into 0.0."""
    return tuple(round(angle, 2) + 0.0 for angle in R.rpy_deg())


def mount_changes(case: Case, changes: Mapping[str, object]) -> dict[str, object]:
    """With `mount.from_vins`, one part of the mount can be changed only by stating all of it."""
    if not (case.settings.mount.from_vins and case.rig.X_B_LINK):
        return dict(changes)
    p, R = case.rig.X_B_LINK
    return {"mount.from_vins": False, "mount.xyz": p, "mount.rpy_deg": rpy_deg(R), **changes}


def camera_imu_in_full(case: Case) -> dict[str, object]:
    """The IMU as it is now. A `sensor` and a camera have different defaults for it."""
    if Source.CAMERA_IMU not in case.imus:
        return {}
    p, R = imu_in_link(case.settings)
    topic = case.rig.camera_imu_topic
    return {"camera_imu.topic": topic, "camera_imu.xyz": p, "camera_imu.rpy_deg": rpy_deg(R)}


def sensor_changes(case: Case) -> dict[str, object]:
    """Makes the mount that of whatever the odometry gives the pose of."""
    R_BS = case.rig.X_SB.R.inverse() if case.odometry.sigma is None else case.odometry.R
    changes: dict[str, object] = {"vins.pose_of": "sensor", "mount.rpy_deg": rpy_deg(R_BS)}
    as_sensor = case.changed(mount_changes(case, changes))
    R_BI = case.camera_imu_axes
    if as_sensor.rig.X_BI and not (R_BI and R_BI.angle_to(as_sensor.rig.X_BI.R) < MAX_MOUNT_ERROR):
        # The mount also places this IMU, and nothing shows that it is inside the sensor.
        changes["camera_imu.topic"] = ""
    return mount_changes(case, changes)

"""The parameters that state a mount which `check` has measured."""

from collections.abc import Mapping

from ...geometry.conventions import R_FLU_OPTICAL
from .case import MAX_IMU_ERROR, Case, mount_angles


def mount_changes(case: Case, changes: Mapping[str, object]) -> dict[str, object]:
    """With `mount.from_vins`, one part of the mount can be changed only by stating all of it."""
    if not (case.settings.mount.from_vins and case.rig.X_BC):
        return dict(changes)
    p_BC, R_BC = case.rig.X_BC
    angles = mount_angles(R_BC @ R_FLU_OPTICAL.inverse())
    return {"mount.from_vins": False, "mount.xyz": p_BC, "mount.rpy_deg": angles, **changes}


def own_sensor_changes(case: Case) -> dict[str, object]:
    """Makes the mount that of whatever the odometry gives the pose of."""
    R_BS = case.rig.X_SB.R.inverse() if case.odometry.sigma is None else case.odometry.R
    changes: dict[str, object] = {
        "vins.pose_of": "camera",
        "mount.rpy_deg": mount_angles(R_BS @ R_FLU_OPTICAL.inverse()),
    }
    if "camera_imu" not in case.imus or case.gyro("camera_imu").contradicts(R_BS, MAX_IMU_ERROR):
        # The mount also places the camera's IMU, and this sensor is not that camera.
        changes["camera_imu.topic"] = ""
    return mount_changes(case, changes)

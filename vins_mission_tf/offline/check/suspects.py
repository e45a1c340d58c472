"""The usual mistakes. Each is a change to the case; the guilty one makes the symptoms go away."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...geometry import Array, Rotation
from ...geometry.conventions import R_ENU_NED, R_FLU_FRD, R_FLU_OPTICAL
from . import quaternions as quat
from .case import MAX_MOUNT_ERROR, Case
from .evidence import Repair
from .findings import Finding
from .rewrite import lines, matrix_line

MAX_ROUNDS = 4
AT_THE_SOURCE = "in its publisher"

Suspect = tuple[Finding, Case]

POSE_MIX_UPS = {
    ("camera", "body"): ("body_as_camera", "the pose of VINS's body is taken for the camera's"),
    ("body", "camera"): ("camera_as_body", "the camera's pose is taken for that of VINS's body"),
    ("camera", "aircraft"): ("mount_applied_twice", "the pose is the aircraft's already"),
    ("body", "aircraft"): ("mount_applied_twice", "the pose is the aircraft's already"),
    ("aircraft", "camera"): ("mount_left_out", "the camera's pose is taken for the aircraft's"),
    ("aircraft", "body"): ("mount_left_out", "the pose of VINS's body is taken for the aircraft's"),
}


def _mirror_yaw(q: Array) -> Array:
    unturn = quat.inverse(quat.yaw_part(q))
    return quat.product(unturn, unturn, q)


def _mirror_pitch(q: Array) -> Array:
    """A change to FRD mirrors both pitch and yaw."""
    return _mirror_yaw(quat.product(R_FLU_FRD, q, R_FLU_FRD))


ORDER = (
    "its quaternions are in the wrong order",
    "send x, y, z, w; PX4 and transforms3d put w first",
)
PUBLISHER_MISTAKES: list[tuple[str, Repair, str, str]] = [
    ("heading_as_yaw", _mirror_yaw, "a compass heading is used as yaw", "send yaw = 90° − heading"),
    ("frd_pitch", _mirror_pitch, "FRD pitch is used as FLU pitch", "negate the pitch"),
    ("quaternion_order", lambda q: np.roll(q, -1, axis=1), *ORDER),
    ("quaternion_order", lambda q: np.roll(q, 1, axis=1), *ORDER),
    ("inverse_rotation", quat.inverse, "it gives the world in the body", "send the inverse"),
]


def _setting(case: Case, kind: str, detail: str, changes: Mapping[str, object]) -> Suspect:
    return Finding(kind, detail, lines(changes)), case.changed(changes)


def _mount_changes(case: Case, R_mount: Rotation) -> dict[str, object]:
    changes: dict[str, object] = {"mount.rpy_deg": mount_angles(R_mount)}
    if case.settings.mount.from_vins and case.rig.X_BC:
        changes |= {"mount.from_vins": False, "mount.xyz": case.rig.X_BC.p}
    return changes


def mount_angles(R_mount: Rotation) -> tuple[float, ...]:
    return tuple(round(angle, 2) + 0.0 for angle in R_mount.rpy_deg())


def _suspects(case: Case, ned: bool, frd: bool) -> Iterator[Suspect]:
    """The most specific first. `ned` and `frd` tell how the attitude and the IMU were read."""
    settings, rig = case.settings, case.rig
    read, real = ("NED/FRD", "ENU/FLU") if ned else ("ENU/FLU", "NED/FRD")
    flip_attitude = {"attitude.convention": "enu_flu" if ned else "ned_frd"}
    flip_imu = {"flight_imu.axes": "flu" if frd else "frd"}
    detail = f"the attitude is {real}, but is read as {read}"
    yield _setting(case, "ned_frd", detail, flip_attitude)
    detail = f"the flight IMU's axes are {'FLU' if frd else 'FRD'}, but are not read so"
    yield _setting(case, "imu_axes", detail, flip_imu)
    detail = f"the autopilot's topics are {real}, but are read as {read}"
    yield _setting(case, "ned_frd", detail, flip_attitude | flip_imu)

    for (taken, true), (kind, detail) in POSE_MIX_UPS.items():
        if rig.pose_of == taken:
            yield _setting(case, kind, detail, {"vins.pose_of": true})
    if X_SC := case.calibration.X_SC:
        detail = "body_T_cam0 is inverted: it must take camera coordinates to the body's"
        fix = f"in {settings.vins.config}, body_T_cam0 {matrix_line(X_SC.inverse())}"
        calibration = replace(case.calibration, X_SC=X_SC.inverse())
        yield Finding("inverted_extrinsic", detail, fix), replace(case, calibration=calibration)
    yield from _publisher_mistakes(case)

    if rig.gravity_aligned and (case.odometry.sigma is not None or "camera_imu" in case.imus):
        tilt = math.degrees(case.world_tilt)
        detail = f"VINS's world is taken to be level, but is tilted {tilt:.0f}°, as with imu: 0"
        yield _setting(case, "world_not_level", detail, {"vins.gravity_aligned": False})
    yield from _wrong_mounts(case)
    for name in case.imus:
        detail = f"the {name}'s axes are not those that the attitude and the odometry show"
        axes = "optical axes" if name == "camera_imu" else "FLU or FRD axes"
        fix = f"give {name}.topic an IMU in {axes}, or turn it off: {lines({f'{name}.topic': ''})}"
        yield Finding("imu_axes", detail, fix), case.changed({f"{name}.topic": ""})


def _publisher_mistakes(case: Case) -> Iterator[Suspect]:
    if case.repaired:
        return
    attitude, odometry = case.settings.attitude.topic, case.settings.vins.topic
    for kind, repair, what, how in PUBLISHER_MISTAKES:
        for topic, repaired in (
            (attitude, replace(case, repair_attitude=repair)),
            (odometry, replace(case, repair_odometry=repair)),
        ):
            yield Finding(kind, f"on {topic}, {what}", f"{AT_THE_SOURCE}, {how}"), repaired
    ned = replace(case, repair_odometry=lambda q: quat.product(R_ENU_NED, q, R_FLU_FRD))
    fix = f"{AT_THE_SOURCE}, send ROS's axes; or use the estimator's own topic"
    yield Finding("ned_frd", f"{odometry} is NED/FRD, but is read as ENU/FLU", fix), ned


def _wrong_mounts(case: Case) -> Iterator[Suspect]:
    if case.mount and case.rig.X_BC:
        R_mount, claimed = case.mount[0], case.rig.X_BC.R @ R_FLU_OPTICAL.inverse()
        error = math.degrees(R_mount.angle_to(claimed))
        kind, detail = "mount", f"the mount is {error:.1f}° from the one in the file"
        only_pitch = Rotation.from_rpy(0.0, R_mount.rpy()[1], 0.0)
        if max(claimed.angle(), R_mount.angle_to(only_pitch)) < MAX_MOUNT_ERROR:
            kind, detail = "mount_tilt", f"the mount lacks the camera's tilt of {error:.1f}°"
        yield _setting(case, kind, detail, _mount_changes(case, R_mount))
    if case.rig.pose_of == "aircraft" and case.odometry.sigma is not None:
        R_mount = case.odometry.R @ R_FLU_OPTICAL.inverse()
        changes = {"vins.pose_of": "camera", **_mount_changes(case, R_mount)}
        yield _setting(case, "mount_left_out", "the pose is not the aircraft's", changes)


def _symptom_count(case: Case) -> float:
    """Odometry that no mount could explain is worse than odometry with a wrong one."""
    try:
        return len(case.symptoms) + (not case.odometry.rigid)
    except InputError:
        return math.inf


def diagnose(case: Case, ned: bool, frd: bool) -> tuple[list[Finding], Case]:
    """Root causes, each of which explains as many symptoms as any one mistake can."""
    findings = []
    for _ in range(MAX_ROUNDS):
        if not case.symptoms:
            break
        finding, better = min(_suspects(case, ned, frd), key=lambda s: _symptom_count(s[1]))
        if _symptom_count(better) >= _symptom_count(case):
            break
        findings.append(finding)
        case = better
    return findings, case

"""The usual mistakes. Each is tried as a change to the case, to see if the symptoms go away."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...geometry import Array, Rotation
from ...geometry.conventions import R_ENU_NED, R_FLU_FRD
from ...settings.sources import PoseOf
from .. import quaternions as quat
from .case import MAX_MOUNT_ERROR, Case, Repair
from .conventions import ReadAs
from .findings import Finding, Kind
from .imu_units import turned_off
from .mounts import camera_imu_in_full, mount_changes, rpy_deg, sensor_changes
from .rewrite import matrix_line
from .series import Source

MAX_ROUNDS = 4
# A mistake that turns the rig by less than this cannot be told from a badly measured mount.
MIN_EFFECT = 3 * MAX_MOUNT_ERROR
# Undoing a publisher's mistake must leave at most this part of what no mount could explain.
MAX_MISFIT_LEFT = 0.7

Suspect = tuple[Finding, Case]
"""A possible mistake, and the case with that mistake corrected."""

# The keys are what vins.pose_of says, and what it should say.
BODY, CAMERA, SENSOR, AIRCRAFT = PoseOf.BODY, PoseOf.CAMERA, PoseOf.SENSOR, PoseOf.AIRCRAFT
POSE_MIX_UPS = {
    (CAMERA, BODY): (Kind.BODY_AS_CAMERA, "the pose of VINS's body is taken for the camera's"),
    (BODY, CAMERA): (Kind.CAMERA_AS_BODY, "the camera's pose is taken for that of VINS's body"),
    (CAMERA, AIRCRAFT): (Kind.MOUNT_APPLIED_TWICE, "the pose is the aircraft's already"),
    (BODY, AIRCRAFT): (Kind.MOUNT_APPLIED_TWICE, "the pose is the aircraft's already"),
    (AIRCRAFT, CAMERA): (Kind.MOUNT_LEFT_OUT, "the camera's pose is taken for the aircraft's"),
    (AIRCRAFT, BODY): (Kind.MOUNT_LEFT_OUT, "the pose of VINS's body is taken for the aircraft's"),
}
SENSOR_MIX_UPS = {
    (CAMERA, SENSOR): (Kind.SENSOR_AS_CAMERA, "the pose has x forward, and not optical axes"),
    (SENSOR, CAMERA): (Kind.CAMERA_AS_SENSOR, "the pose has optical axes, and not x forward"),
    (AIRCRAFT, SENSOR): (Kind.MOUNT_LEFT_OUT, "the sensor's pose is taken for the aircraft's"),
}


def _other_axes(q: Array) -> Array:
    """Between ENU with FLU and NED with FRD, either way."""
    return quat.product(R_ENU_NED, q, R_FLU_FRD)


def _mirror_yaw(q: Array) -> Array:
    unturn = quat.inverse(quat.yaw_part(q))
    return quat.product(unturn, unturn, q)


def _mirror_pitch(q: Array) -> Array:
    """A change to FRD mirrors both pitch and yaw."""
    return _mirror_yaw(quat.product(R_FLU_FRD, q, R_FLU_FRD))


ORDER = (
    "its quaternions are in the wrong order",
    "send x, y, z, w in ROS; PX4, MAVLink and transforms3d put w first",
)
PUBLISHER_MISTAKES: list[tuple[Kind, Repair, str, str]] = [
    (
        Kind.HEADING_AS_YAW,
        _mirror_yaw,
        "a compass heading is used as yaw",
        "send yaw = 90° − heading",
    ),
    (Kind.FRD_PITCH, _mirror_pitch, "FRD pitch is used as FLU pitch", "negate the pitch"),
    (Kind.QUATERNION_ORDER, lambda q: np.roll(q, -1, axis=1), *ORDER),
    (Kind.QUATERNION_ORDER, lambda q: np.roll(q, 1, axis=1), *ORDER),
    (Kind.INVERSE_ROTATION, quat.inverse, "it gives the world in the body", "send the inverse"),
]


def diagnose(
    case: Case, suspects: Callable[[Case], Iterator[Suspect]]
) -> tuple[list[Finding], Case]:
    """Picks the mistake that explains most symptoms, corrects it, and repeats with the rest."""
    findings = []
    for _ in range(MAX_ROUNDS):
        if not case.symptoms:
            break
        best = min(suspects(case), key=lambda s: _symptom_count(s[1]), default=None)
        if best is None or _symptom_count(best[1]) >= _symptom_count(case):
            break
        findings.append(best[0])
        case = best[1]
    return findings, case


def _symptom_count(case: Case) -> int:
    """Odometry that no mount could explain is worse than odometry with a wrong one."""
    return len(case.symptoms) + (not case.odometry.rigid)


def vision_suspects(case: Case) -> Iterator[Suspect]:
    """In an autopilot's log, its own attitude and IMU are beyond suspicion."""
    if case.odometry.moves and not case.repaired:
        for kind, repair, what, how in PUBLISHER_MISTAKES:
            # The mistake may have been made before the change to the autopilot's axes, or after.
            for one in (repair, lambda q, repair=repair: _other_axes(repair(_other_axes(q)))):
                repaired = replace(case, repair_odometry=one)
                if repaired.odometry.noise < MAX_MISFIT_LEFT * case.odometry.noise:
                    yield Finding(kind, f"in the vision, {what}", f"in its sender, {how}"), repaired
        finding = Finding(Kind.NED_FRD, "the vision is in ENU and FLU", "send it in NED and FRD")
        yield finding, replace(case, repair_odometry=_other_axes)
    if case.odometry.rigid:
        yield from _wrong_mounts(case)


def rig_suspects(case: Case, read_as: ReadAs) -> Iterator[Suspect]:
    """The mistakes that this motion could prove, the most specific first."""
    yield from _wrong_conventions(case, read_as)
    # If no mount at all explains the odometry, it proves nothing about the rig.
    if not case.odometry.rigid:
        yield from _publisher_mistakes(case)
        return
    yield from (suspect for suspect in _wrong_bodies(case) if _turns_the_rig(case, suspect[1]))
    yield from _publisher_mistakes(case)
    if case.rig.gravity_aligned and (
        case.odometry.sigma is not None or Source.CAMERA_IMU in case.imus
    ):
        tilt = math.degrees(case.world_tilt)
        detail = f"the odometry's world is taken to be level, but is tilted {tilt:.0f}°"
        yield _setting(case, Kind.WORLD_NOT_LEVEL, detail, {"vins.gravity_aligned": False})
    yield from _wrong_mounts(case)
    yield from _wrong_imus(case)


def _wrong_imus(case: Case) -> Iterator[Suspect]:
    R_BI, X_B_LINK = case.camera_imu_axes, case.rig.X_B_LINK
    if R_BI and X_B_LINK and Source.CAMERA_IMU in case.imus:
        error = R_BI.angle_to(case.imus[Source.CAMERA_IMU])
        if error > MIN_EFFECT:
            detail = f"the camera_imu's axes are {math.degrees(error):.0f}° from the file's"
            changes = {"camera_imu.rpy_deg": rpy_deg(X_B_LINK.R.inverse() @ R_BI)}
            yield _setting(case, Kind.IMU_AXES, detail, changes)
    for imu in case.imus:
        # At rest, a camera IMU that reads gravity in the wrong direction may mean a wrong mount.
        if imu is Source.FLIGHT_IMU or case.odometry.moves:
            detail = f"the {imu.value}'s axes are not those that the attitude and the odometry show"
            axes = "FLU or FRD axes" if imu is Source.FLIGHT_IMU else "camera_imu.rpy_deg's axes"
            finding = Finding(Kind.IMU_AXES, detail, f"give {imu.topic_parameter} an IMU in {axes}")
            yield turned_off(imu, finding), case.changed({imu.topic_parameter: ""})


def _setting(case: Case, kind: Kind, detail: str, changes: Mapping[str, object]) -> Suspect:
    return Finding.of_settings(kind, detail, changes), case.changed(changes)


def _wrong_conventions(case: Case, read_as: ReadAs) -> Iterator[Suspect]:
    read, real = ("NED/FRD", "ENU/FLU") if read_as.ned else ("ENU/FLU", "NED/FRD")
    flip_attitude = {"attitude.convention": "enu_flu" if read_as.ned else "ned_frd"}
    flip_imu = {"flight_imu.axes": "flu" if read_as.frd else "frd"}
    # Near level and at rest, the two conventions of an attitude look the same.
    if case.odometry.moves:
        detail = f"the attitude is {real}, but is read as {read}"
        yield _setting(case, Kind.NED_FRD, detail, flip_attitude)
    detail = f"the flight IMU's axes are {'FLU' if read_as.frd else 'FRD'}, but are not read so"
    yield _setting(case, Kind.IMU_AXES, detail, flip_imu)
    if case.odometry.moves:
        detail = f"the autopilot's topics are {real}, but are read as {read}"
        yield _setting(case, Kind.NED_FRD, detail, flip_attitude | flip_imu)


def _wrong_bodies(case: Case) -> Iterator[Suspect]:
    for (taken, true), (kind, detail) in POSE_MIX_UPS.items():
        if case.rig.pose_of is taken:
            yield _setting(case, kind, detail, {"vins.pose_of": true.value})
    if X_SC := case.calibration.X_SC:
        detail = "body_T_cam0 is inverted: it must take camera coordinates to the body's"
        fix = f"in {case.settings.vins.config}, body_T_cam0 {matrix_line(X_SC.inverse())}"
        inverted = replace(case, calibration=replace(case.calibration, X_SC=X_SC.inverse()))
        yield Finding(Kind.INVERTED_EXTRINSIC, detail, fix, {}), inverted
    for (taken, true), (kind, detail) in SENSOR_MIX_UPS.items():
        if case.rig.pose_of is taken:
            # The file may or may not have been right about the IMU's axes.
            for imu in (camera_imu_in_full(case), {}):
                yield _setting(case, kind, detail, {"vins.pose_of": true.value, **imu})


def _turns_the_rig(case: Case, suspect: Case) -> bool:
    try:
        before, after = case.rig, suspect.rig
    except InputError:  # The suspect needs a mount or a calibration that the file lacks.
        return False
    turns = [before.X_SB.R.angle_to(after.X_SB.R)]
    if before.X_B_LINK and after.X_B_LINK:
        turns.append(before.X_B_LINK.R.angle_to(after.X_B_LINK.R))
    return max(turns) > MIN_EFFECT


def _publisher_mistakes(case: Case) -> Iterator[Suspect]:
    if case.repaired or not case.odometry.moves:
        return
    attitude, odometry = case.settings.attitude.topic, case.settings.vins.topic
    for kind, repair, what, how in PUBLISHER_MISTAKES:
        for topic, repaired in (
            (attitude, replace(case, repair_attitude=repair)),
            (odometry, replace(case, repair_odometry=repair)),
        ):
            # With little motion, such a mistake looks just like a wrong mount.
            if repaired.odometry.noise < MAX_MISFIT_LEFT * case.odometry.noise:
                yield Finding(kind, f"on {topic}, {what}", f"in its publisher, {how}"), repaired
    ned = replace(case, repair_odometry=_other_axes)
    fix = "in its publisher, send ROS's axes; or use the estimator's own topic"
    yield Finding(Kind.NED_FRD, f"{odometry} is NED/FRD, but is read as ENU/FLU", fix), ned


def _wrong_mounts(case: Case) -> Iterator[Suspect]:
    if case.mount and case.rig.X_B_LINK:
        R_mount, claimed = case.mount[0], case.rig.X_B_LINK.R
        error = math.degrees(R_mount.angle_to(claimed))
        kind, detail = Kind.MOUNT, f"the mount is {error:.1f}° from the one in the file"
        only_pitch = Rotation.from_rpy(0.0, R_mount.rpy()[1], 0.0)
        if max(claimed.angle(), R_mount.angle_to(only_pitch)) < MAX_MOUNT_ERROR:
            kind, detail = Kind.MOUNT_TILT, f"the mount lacks a tilt of {error:.1f}°"
        changes = mount_changes(case, {"mount.rpy_deg": rpy_deg(R_mount)})
        yield _setting(case, kind, detail, changes)
    if case.rig.pose_of is PoseOf.AIRCRAFT and case.odometry.sigma is not None:
        error = math.degrees(case.odometry.R.angle())
        detail = f"the pose is not the aircraft's: its axes are turned by {error:.0f}°"
        yield _setting(case, Kind.MOUNT_LEFT_OUT, detail, sensor_changes(case))

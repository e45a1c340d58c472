"""A parameter file from a recording alone: choose the topics, measure, and check the result."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...geometry import Rotation
from ...geometry.conventions import R_FLU_OPTICAL
from ...geometry.vector import ZERO
from ...settings import Settings
from ..bags import Recording
from .case import MAX_IMU_ERROR, MAX_MOUNT_ERROR, Case, mount_angles
from .check import check, examine
from .findings import Finding
from .mounts import own_sensor_changes
from .placement import Place, Placement
from .rewrite import parameter_text
from .topics import ROLES, candidates
from .verdict import Measured, Verdict

# VINS and OpenVINS give the pose of their IMU on these, and have a file that places the camera.
BODY_TOPICS = ("odometry", "imu_propagate", "poseimu", "odomimu")
# What the first, trial run may find, whatever the mount turns out to be.
KEPT_FROM_TRIAL = (
    "attitude.convention",
    "autopilot.stamps",
    "flight_imu.axes",
    "flight_imu.topic",
    "vins.twist_in",
)
TRIAL: dict[str, object] = {"vins.pose_of": "camera", "mount.rpy_deg": ZERO}
WITH_CONFIG: dict[str, object] = {"vins.pose_of": "body", "vins.config": "vins.yaml"}
ASK_CONFIG = "the calibration file that you give to VINS or OpenVINS"
ASK_XYZ = "metres forward, left and up from the flight controller to the left camera"
ASK_ORIGIN = "the axes are the aircraft's; make sure that the origin is too"
ASK_ANGLES = "the camera's roll, pitch and yaw; positive pitch looks down"

Values = dict[str, object]


class Proposal(NamedTuple):
    usable: Mapping[str, list[str]]
    """The topics that each parameter could name, the best first."""
    text: str
    asks: Mapping[str, str]
    """The parameters that the user must fill in, since the recording does not show them."""
    verdict: Verdict
    """Of `check` on this file. Its findings are those that no parameter mends."""


@dataclass
class _Draft:
    """`values` can be run as they are. `with_calibration` is laid over them in the file.

    A file that asks for a calibration cannot be checked, so `values` is an equivalent without one.
    """

    values: Values
    with_calibration: Values = field(default_factory=dict)
    asks: dict[str, str] = field(default_factory=dict)


def propose(recording: Recording) -> Proposal:
    usable, comments = _choose_topics(recording)
    topics: Values = {name: (found or [""])[0] for name, found in usable.items()}
    if not topics["attitude.topic"]:
        raise recording.error("holds no topic with the autopilot's attitude")
    draft = _with_odometry(recording, topics) if topics["vins.topic"] else _imu_only(topics)
    verdict = check(recording, Settings().changed(draft.values))
    values, asks, measured = draft.values, dict(draft.asks), verdict.measured
    # With a mount that is only a placeholder, a fix would bend the rest to fit it.
    if "mount.rpy_deg" not in asks:
        values = values | _fixes(verdict.findings)
    if draft.with_calibration:
        asks["vins.config"] = ASK_CONFIG
        later: Measured[tuple[float, ...]] = Measured(why_not="give vins.config first")
        measured = replace(measured, mount_rpy_deg=later, mount_xyz=later)
    comments |= {name: f"FILL IN: {what}" for name, what in asks.items()}
    text = parameter_text(values | draft.with_calibration, comments)
    remaining = verdict.findings if "mount.rpy_deg" in asks else verdict.unfixed
    return Proposal(usable, text, asks, replace(verdict, findings=remaining, measured=measured))


def _choose_topics(recording: Recording) -> tuple[dict[str, list[str]], dict[str, str]]:
    """The usable topics for each parameter, and the reasons where there is none."""
    usable, comments = {}, {}
    for name, role in ROLES.items():
        found = candidates(recording, role)
        usable[name] = [topic for topic, objection in found.items() if not objection]
        if found and not usable[name]:
            comments[name] = "; ".join(f"{topic}: {why}" for topic, why in found.items())
    return usable, comments


def _fixes(findings: list[Finding], names: tuple[str, ...] | None = None) -> Values:
    changes = {name: v for finding in findings for name, v in (finding.changes or {}).items()}
    return {name: value for name, value in changes.items() if names is None or name in names}


def _imu_only(topics: Values) -> _Draft:
    if topics["flight_imu.topic"]:
        return _Draft(topics | {"camera_imu.topic": ""})
    return _Draft(topics | {"mount.rpy_deg": ZERO}, asks={"mount.rpy_deg": ASK_ANGLES})


def _with_odometry(recording: Recording, topics: Values) -> _Draft:
    trial, case = examine(recording, Settings().changed(topics | TRIAL))
    values = topics | _fixes(trial.findings, KEPT_FROM_TRIAL)
    has_calibration = str(topics["vins.topic"]).rpartition("/")[2] in BODY_TOPICS
    if case is None or case.odometry.sigma is None or case.repaired:
        asks = {"mount.xyz": ASK_XYZ, "mount.rpy_deg": ASK_ANGLES}
        return _Draft(
            values | TRIAL | {"mount.xyz": ZERO}, WITH_CONFIG if has_calibration else {}, asks
        )
    tilt = case.world_tilt_with(case.odometry.R.inverse())
    values["vins.gravity_aligned"] = tilt < MAX_MOUNT_ERROR / 2
    if (offset_s := trial.measured.time_offset_s.value) is not None:
        values["vins.time_offset"] = offset_s
    return _measured_rig(case, values, has_calibration)


def _measured_rig(case: Case, values: Values, has_calibration: bool) -> _Draft:
    """The pose is that of the aircraft, of the camera, or of a third thing."""
    R_BS, R_BC = case.odometry.R, _camera_axes(case)
    placement = Placement(case, case.imus | ({"camera_imu": R_BC} if R_BC else {}))
    sensor = placement.sensor
    no_camera_imu: Values = {"camera_imu.topic": ""}

    if R_BS.angle() < MAX_MOUNT_ERROR and not (sensor and sensor.is_far_from(ZERO)):
        values = values | {"vins.pose_of": "aircraft"}
        if R_BC:
            mount, asks = _mount(placement.camera_by_its_imu, R_BC)
            return _Draft(values | mount, asks=asks)
        if has_calibration:
            # VINS runs on the flight controller's IMU, and only its own file knows the camera.
            return _Draft(values | no_camera_imu, WITH_CONFIG | {"mount.from_vins": True})
        asks = {} if sensor and sensor.shown else {"vins.pose_of": ASK_ORIGIN}
        return _Draft(values | no_camera_imu, asks=asks)

    mount, asks = _mount(sensor, R_BS)
    if R_BC and R_BC.angle_to(R_BS) < MAX_IMU_ERROR:
        return _Draft(values | mount | {"vins.pose_of": "camera"}, asks=asks)
    own_sensor = values | mount | own_sensor_changes(case) | no_camera_imu
    if not (R_BC and has_calibration):
        return _Draft(own_sensor, asks=asks)
    mount, asks = _mount(placement.camera_by_its_imu, R_BC)
    camera_imu = {"camera_imu.topic": values["camera_imu.topic"]}
    return _Draft(own_sensor, WITH_CONFIG | mount | camera_imu, asks)


def _mount(place: Place | None, R_BC: Rotation) -> tuple[Values, dict[str, str]]:
    """The mount's parameters, and what must be asked for."""
    angles = mount_angles(R_BC @ R_FLU_OPTICAL.inverse())
    if place is None:
        return {"mount.xyz": ZERO, "mount.rpy_deg": angles}, {"mount.xyz": ASK_XYZ}
    asks = {} if place.shown else {"mount.xyz": f"{ASK_XYZ}; {place.advice()}"}
    return {"mount.xyz": place.best_guess(), "mount.rpy_deg": angles}, asks


def _camera_axes(case: Case) -> Rotation | None:
    """`R_BC`, as the camera's gyro shows it."""
    if not case.has_recorded("camera_imu"):
        return None
    gyro = case.gyro("camera_imu")
    return None if gyro.sigma is None else gyro.R

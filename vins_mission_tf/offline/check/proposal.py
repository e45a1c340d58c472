"""A parameter file from a recording alone: choose the topics, measure, and check the result."""

from collections.abc import Mapping
from dataclasses import replace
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


def propose(recording: Recording) -> Proposal:
    usable, comments = _choose_topics(recording)
    values: Values = {name: (topics or [""])[0] for name, topics in usable.items()}
    if not values["attitude.topic"]:
        raise recording.error("holds no topic with the autopilot's attitude")
    asks: dict[str, str] = {}
    # A file that asks for a calibration cannot be run, so an equivalent is checked in its place.
    with_calibration: Values = {}
    if values["vins.topic"]:
        trial, case = examine(recording, Settings().changed(values | TRIAL))
        values |= _fixes(trial.findings, KEPT_FROM_TRIAL)
        if case and case.odometry.sigma is not None and not case.repaired:
            with_calibration = _measure_rig(case, trial.measured.time_offset_s, values, asks)
        else:
            with_calibration = _ask_for_rig(values, asks)
    elif values["flight_imu.topic"]:
        values["camera_imu.topic"] = ""
    else:
        values["mount.rpy_deg"], asks["mount.rpy_deg"] = ZERO, ASK_ANGLES

    verdict = check(recording, Settings().changed(values))
    values |= _fixes(verdict.findings) | with_calibration
    measured = verdict.measured
    if "vins.config" in values:
        asks["vins.config"] = ASK_CONFIG
        later: Measured[tuple[float, ...]] = Measured(why_not="give vins.config first")
        measured = replace(measured, mount_rpy_deg=later, mount_xyz=later)
    comments |= {name: f"FILL IN: {what}" for name, what in asks.items()}
    text = parameter_text(values, comments)
    remaining = Verdict(verdict.settings, verdict.calibration, verdict.unfixed, measured)
    return Proposal(usable, text, asks, remaining)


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


def _is_body_topic(values: Values) -> bool:
    return str(values["vins.topic"]).rpartition("/")[2] in BODY_TOPICS


def _ask_for_rig(values: Values, asks: dict[str, str]) -> Values:
    """Where the motion shows too little. Returns what changes once there is a calibration."""
    values |= TRIAL | {"mount.xyz": ZERO}
    asks |= {"mount.xyz": ASK_XYZ, "mount.rpy_deg": ASK_ANGLES}
    return WITH_CONFIG if _is_body_topic(values) else {}


def _measure_rig(
    case: Case, offset: Measured[float], values: Values, asks: dict[str, str]
) -> Values:
    """Adds to `values` and `asks`. Returns what changes once there is a calibration."""
    R_BS = case.odometry.R
    values["vins.gravity_aligned"] = case.world_tilt_with(R_BS.inverse()) < MAX_MOUNT_ERROR / 2
    if offset.value is not None:
        values["vins.time_offset"] = offset.value
    R_BC = _camera_axes(case)
    placement = Placement(case, case.imus | ({"camera_imu": R_BC} if R_BC else {}))

    def mount(place: Place | None, R_BC: Rotation) -> Values:
        if not (place and place.shown):
            asks["mount.xyz"] = f"{ASK_XYZ}; {place.advice()}" if place else ASK_XYZ
        return {
            "mount.xyz": place.best_guess() if place else ZERO,
            "mount.rpy_deg": mount_angles(R_BC @ R_FLU_OPTICAL.inverse()),
        }

    sensor = placement.sensor
    elsewhere = sensor is not None and sensor.is_far_from(ZERO)
    if R_BS.angle() < MAX_MOUNT_ERROR and not elsewhere:
        values["vins.pose_of"] = "aircraft"
        if R_BC:
            values |= mount(placement.camera_by_its_imu, R_BC)
            return {}
        values["camera_imu.topic"] = ""
        # VINS runs on the flight controller's IMU, and only its own file knows the camera.
        return WITH_CONFIG | {"mount.from_vins": True} if _is_body_topic(values) else {}

    camera_imu = values["camera_imu.topic"]
    values |= mount(sensor, R_BS) | {"vins.pose_of": "camera"}
    if R_BC and R_BC.angle_to(R_BS) < MAX_IMU_ERROR:
        return {}
    values |= own_sensor_changes(case) | {"camera_imu.topic": ""}
    if R_BC and _is_body_topic(values):
        camera = mount(placement.camera_by_its_imu, R_BC)
        return WITH_CONFIG | camera | {"camera_imu.topic": camera_imu}
    return {}


def _camera_axes(case: Case) -> Rotation | None:
    """`R_BC`, as the camera's gyro shows it."""
    if not case.has_recorded("camera_imu"):
        return None
    gyro = case.gyro("camera_imu")
    return None if gyro.sigma is None else gyro.R

"""A parameter file from a recording alone: choose the topics, measure, and check the result."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...geometry import Rotation
from ...geometry.conventions import R_FLU_OPTICAL
from ...geometry.vector import ZERO, angle_between, vector
from ...settings import Settings
from ...settings.sources import PoseOf
from ..bags import Recording
from .case import MAX_IMU_ERROR, MAX_MOUNT_ERROR, Case
from .check import check, examine
from .findings import Finding
from .mounts import rpy_deg
from .placement import Place, Placement, to_nearest_mm
from .rewrite import parameter_text
from .series import Source
from .topics import OPTIONAL, OTHER_SENSOR, ROLES, candidates
from .verdict import Measured, Verdict

# VINS and OpenVINS give the pose of their IMU on these, and have a file that places the camera.
BODY_TOPICS = "(?<!visual_slam/tracking)/(odometry|imu_propagate|poseimu|odomimu)$"
# A first run with a placeholder mount measures the rig. These of its fixes hold for any mount.
KEPT_FROM_TRIAL = (
    "attitude.convention",
    "autopilot.stamps",
    "camera_imu.units",
    "flight_imu.axes",
    "flight_imu.topic",
    "vins.twist_in",
)
TRIAL: dict[str, object] = {"vins.pose_of": "camera", "mount.rpy_deg": ZERO}
WITH_CONFIG: dict[str, object] = {"vins.pose_of": "body", "vins.config": "vins.yaml"}
MAX_BENCH_SLOPE = math.radians(10)
NO_CAMERA_IMU: dict[str, object] = {"camera_imu.topic": ""}
ASK_CONFIG = "the calibration file that you give to VINS or OpenVINS"
ASK_XYZ = "metres forward, left and up from the flight controller to the left camera or sensor"
ASK_ORIGIN = "the axes are the aircraft's; make sure that the origin is too"
ASK_ANGLES = "its roll, pitch and yaw; positive pitch looks down"

Values = dict[str, object]


class Proposal(NamedTuple):
    usable: Mapping[str, list[str]]
    """The topics that each parameter could name, the best first."""
    text: str
    asks: Mapping[str, str]
    """The parameters that the user must fill in, since the recording does not show them."""
    verdict: Verdict
    """Of `check` on this file. Its findings are those that no parameter can fix."""


@dataclass
class _Draft:
    """A proposed file.

    One that needs the user's calibration file cannot be checked yet. So `values` describe the same
    rig without it, and are checked; `with_calibration` replaces some of them in the written file.
    """

    values: Values
    with_calibration: Values = field(default_factory=dict)
    asks: dict[str, str] = field(default_factory=dict)


def propose(recording: Recording) -> Proposal:
    usable, comments = _choose_topics(recording)
    topics: Values = {
        name: found[0] if found else ""
        for name, found in usable.items()
        if found or name not in OPTIONAL
    }
    if not topics["attitude.topic"]:
        raise recording.error("holds no topic with the autopilot's attitude")
    draft = _with_odometry(recording, topics) if topics["vins.topic"] else _imu_only(topics)
    verdict = check(recording, Settings().changed(draft.values))
    values, asks, measured = draft.values, dict(draft.asks), verdict.measured
    # With a mount that is only a placeholder, a fix would make other parameters wrong to fit it.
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
        return _Draft(topics | NO_CAMERA_IMU)
    return _Draft(topics | {"mount.rpy_deg": ZERO}, asks={"mount.rpy_deg": ASK_ANGLES})


def _with_odometry(recording: Recording, topics: Values) -> _Draft:
    trial, case = examine(recording, Settings().changed(topics | TRIAL))
    values = topics | _fixes(trial.findings, KEPT_FROM_TRIAL)
    if case is None or case.odometry.sigma is None or case.repaired:
        return _unmeasured_rig(values)
    R_BS = case.odometry.R
    level = case.world_tilt_with(R_BS.inverse()) < MAX_MOUNT_ERROR / 2
    # A world that starts at a level sensor is level on this bench, and not on the next slope.
    if not level or R_BS.tilt() > MAX_BENCH_SLOPE:
        values["vins.gravity_aligned"] = level
    if (offset_s := trial.measured.time_offset_s.value) is not None:
        values["vins.time_offset"] = offset_s
    return _measured_rig(case, values)


def _pose_of_by_name(values: Values) -> PoseOf:
    """What the names of the topics suggest."""
    odometry, imu = str(values["vins.topic"]), str(values["camera_imu.topic"])
    if odometry.endswith("/camera_pose"):
        return PoseOf.CAMERA
    is_vins = re.search(BODY_TOPICS, odometry) and not re.search(OTHER_SENSOR, imu)
    return PoseOf.BODY if is_vins else PoseOf.SENSOR


def _unmeasured_rig(values: Values) -> _Draft:
    asks = {"mount.xyz": ASK_XYZ, "mount.rpy_deg": ASK_ANGLES}
    values, pose_of = values | TRIAL | {"mount.xyz": ZERO}, _pose_of_by_name(values)
    if pose_of is PoseOf.SENSOR:
        # Nothing shows the axes of its IMU.
        return _Draft(values | {"vins.pose_of": "sensor"} | NO_CAMERA_IMU, asks=asks)
    return _Draft(values, WITH_CONFIG if pose_of is PoseOf.BODY else {}, asks)


def _measured_rig(case: Case, values: Values) -> _Draft:
    R_BS, R_BI, by_name = case.odometry.R, case.camera_imu_axes, _pose_of_by_name(values)
    placement = Placement(case, case.imus | ({Source.CAMERA_IMU: R_BI} if R_BI else {}))
    origin = placement.sensor
    at_aircraft = R_BS.angle() < MAX_MOUNT_ERROR and not (origin and origin.is_far_from(ZERO))
    if at_aircraft and not (R_BI and by_name is PoseOf.SENSOR):
        return _aircraft_rig(values, placement, R_BI, by_name)

    # The IMU of a VINS rig has optical axes.
    optical = R_BI.angle_to(R_BS) < MAX_IMU_ERROR if R_BI else _looks_optical(R_BS)
    if by_name is PoseOf.CAMERA or (by_name is PoseOf.BODY and optical):
        mount, asks = _mount(origin, _link_of_camera(R_BS))
        imu = {} if R_BI else NO_CAMERA_IMU
        return _Draft(values | mount | imu | {"vins.pose_of": "camera"}, asks=asks)

    mount, asks = _mount(origin, R_BS)
    as_sensor = values | mount | {"vins.pose_of": "sensor"}
    if R_BI and by_name is PoseOf.BODY:
        # VINS runs on a third IMU. With its calibration, the camera's pose can be published too.
        mount, asks = _mount(placement.camera_by_its_imu, _link_of_camera(R_BI))
        camera_imu = {"camera_imu.topic": values["camera_imu.topic"]}
        return _Draft(as_sensor | NO_CAMERA_IMU, WITH_CONFIG | mount | camera_imu, asks)
    return _Draft(as_sensor | _imu_in_sensor(placement, R_BS, R_BI), asks=asks)


def _aircraft_rig(
    values: Values, placement: Placement, R_BI: Rotation | None, by_name: PoseOf
) -> _Draft:
    values = values | {"vins.pose_of": "aircraft"}
    if R_BI:
        mount, asks = _mount(placement.camera_by_its_imu, _link_of_camera(R_BI))
        return _Draft(values | mount, asks=asks)
    if by_name is PoseOf.BODY:
        # VINS runs on the flight controller's IMU, and only its own file knows the camera.
        return _Draft(values | NO_CAMERA_IMU, WITH_CONFIG | {"mount.from_vins": True})
    origin_shown = placement.sensor and placement.sensor.shown
    return _Draft(values | NO_CAMERA_IMU, asks={} if origin_shown else {"vins.pose_of": ASK_ORIGIN})


def _imu_in_sensor(placement: Placement, R_BS: Rotation, R_BI: Rotation | None) -> Values:
    if R_BI is None:
        return NO_CAMERA_IMU
    R_SB, place = R_BS.inverse(), placement.imu_from_sensor(Source.CAMERA_IMU)
    p_SI = R_SB.apply(vector(place.p)) if place and place.shown else ZERO
    return {"camera_imu.xyz": to_nearest_mm(p_SI), "camera_imu.rpy_deg": rpy_deg(R_SB @ R_BI)}


def _looks_optical(R_BS: Rotation) -> bool:
    """Whether S's x axis points to the right, as that of a camera which faces forward or down."""
    return angle_between(R_BS.apply((1.0, 0.0, 0.0)), (0.0, -1.0, 0.0)) < math.pi / 4


def _link_of_camera(R_BC: Rotation) -> Rotation:
    return R_BC @ R_FLU_OPTICAL.inverse()


def _mount(place: Place | None, R_B_LINK: Rotation) -> tuple[Values, dict[str, str]]:
    """The mount's parameters, and what must be asked for."""
    angles = rpy_deg(R_B_LINK)
    if place is None:
        return {"mount.xyz": ZERO, "mount.rpy_deg": angles}, {"mount.xyz": ASK_XYZ}
    asks = {} if place.shown else {"mount.xyz": f"{ASK_XYZ}; {place.advice()}"}
    return {"mount.xyz": place.best_guess(), "mount.rpy_deg": angles}, asks

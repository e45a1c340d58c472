"""A first parameter file, from nothing but a recording."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from ... import wire
from ...geometry.conventions import R_FLU_OPTICAL
from ...samples import Arming, Attitude, Imu, Odometry
from ...settings import Rig, Settings
from ..bags import Recording
from ..peek import peek
from .case import MAX_IMU_ERROR, MAX_MOUNT_ERROR, Case
from .evidence import Evidence
from .rewrite import parameter_text
from .series import read_series
from .streams import unreadable
from .suspects import mount_angles

MEASURE = "measure it: metres forward, left and up to the left camera"


class Role(NamedTuple):
    """Patterns for topic names: the likeliest first, and those that can never play this role."""

    kind: type
    likely: tuple[str, ...]
    never: str


ROLES = {
    "vins.topic": Role(
        Odometry,
        ("/odometry$|odomimu", "odom(?!etry_rect)", "camera_pose|poseimu", ""),
        "/(mavros|mission|fmu|ap|vr|pico)/|extrinsic|keyframe|goal|initialpose",
    ),
    "attitude.topic": Role(
        Attitude,
        ("imu/data$|vehicle_attitude|ap/pose", "imu", "mavros"),
        "camera|/(mission|vr|pico)/",
    ),
    "flight_imu.topic": Role(Imu, ("data_raw|sensor_combined|ap/imu", ""), "camera|d4\\d5"),
    "camera_imu.topic": Role(Imu, ("camera.*imu|d4\\d5.*imu",), "/sample$"),
    "autopilot.armed_topic": Role(
        Arming, ("mavros/state$|vehicle_control_mode|armed",), "/mission/"
    ),
}


class Proposal(NamedTuple):
    usable: Mapping[str, list[str]]
    """The topics that each parameter could name, the likeliest first."""
    text: str


def _objection(recording: Recording, topic: str, kind: type) -> str:
    """Why none of a topic's first messages can be read as `kind`, or ""."""
    port = peek(recording, topic, kind, lambda sample, now: None)
    return "" if port.accepted else port.trouble or "no message"


def _candidates(recording: Recording, role: Role) -> dict[str, str]:
    """Topics of a fitting name and type, the likeliest first, each with its objection."""
    names = [t for t, kind in sorted(recording.topics.items()) if kind in wire.DECODERS[role.kind]]
    ranked = (t for pattern in role.likely for t in names if re.search(pattern, t))
    fitting = dict.fromkeys(topic for topic in ranked if not re.search(role.never, topic))
    return {topic: _objection(recording, topic, role.kind) for topic in fitting}


def propose(recording: Recording) -> Proposal:
    usable: dict[str, list[str]] = {}
    comments: dict[str, str] = {}
    for name, role in ROLES.items():
        candidates = _candidates(recording, role)
        usable[name] = [topic for topic, objection in candidates.items() if not objection]
        if candidates and not usable[name]:
            comments[name] = "; ".join(f"{topic}: {why}" for topic, why in candidates.items())
    values: dict[str, object] = {name: (topics or [""])[0] for name, topics in usable.items()}
    if not values["attitude.topic"]:
        raise recording.error("holds no topic with the autopilot's attitude")
    if values["vins.topic"]:
        measured, remarks = _measure(recording, values)
        values, comments = values | measured, comments | remarks
    elif values["flight_imu.topic"]:
        values["camera_imu.topic"] = ""
    return Proposal(usable, parameter_text(values, comments))


def _measure(
    recording: Recording, topics: Mapping[str, object]
) -> tuple[dict[str, object], dict[str, str]]:
    trial = {"vins.pose_of": "camera", "mount.rpy_deg": (0.0, 0.0, 0.0)}
    settings = Settings().changed({**topics, **trial})
    rig = Rig.from_settings(settings)
    series = read_series(recording, settings, rig)
    series = {name: one for name, one in series.items() if not unreadable(name, one)}
    values: dict[str, object] = {"vins.pose_of": "body", "vins.config": "vins.yaml"}
    values |= {"mount.xyz": (0.0, 0.0, 0.0)}
    comments = {
        "vins.config": "the YAML file that you give to VINS",
        "mount.xyz": f"{MEASURE}; add rpy_deg too, which this recording does not show",
    }
    if not ({"vins", "attitude"} <= series.keys() and (evidence := Evidence(series)).enough):
        return values, comments
    case = Case(evidence, settings, rig.calibration)
    timing = case.timing()
    if timing:
        evidence.offset = timing[0]
        values["vins.time_offset"] = round(timing[0], 4)
    case = Case(evidence, settings, rig.calibration)
    if case.mount is None:
        return values, comments

    R_BS = R_BC = case.odometry.R
    gyro = case.gyro("camera_imu") if "camera_imu" in case.imus else None
    if gyro and gyro.sigma is not None and gyro.R.angle_to(R_BS) > MAX_IMU_ERROR:
        R_BC = gyro.R
    comments["mount.xyz"] = MEASURE
    values["mount.rpy_deg"] = mount_angles(R_BC @ R_FLU_OPTICAL.inverse())
    comments["mount.rpy_deg"] = f"from this recording, ±{math.degrees(case.mount[1]):.1f}°"
    if R_BS.angle() < MAX_MOUNT_ERROR:
        values["vins.pose_of"] = "aircraft"
        comments["vins.pose_of"] = "its axes are the aircraft's; if its origin is not, use body"
        if R_BC is R_BS:
            del values["mount.rpy_deg"], values["mount.xyz"]
            values["camera_imu.topic"] = ""
    elif R_BC is R_BS:
        values["vins.pose_of"] = "camera"
        comments["vins.pose_of"] = "if this is VINS's body, use body, and give vins.config"
    if values["vins.pose_of"] != "body":
        del values["vins.config"]
        tilt = case.changed({"mount.rpy_deg": mount_angles(case.mount[0])}).world_tilt
        values["vins.gravity_aligned"] = tilt < MAX_MOUNT_ERROR / 2
    return values, comments

"""Which of a recording's topics could play each role, the best first."""

import re
from typing import NamedTuple

from ... import wire
from ...samples import Arming, Attitude, AutopilotPose, Imu, Odometry
from ..bags import Recording
from ..peek import peek


class Role(NamedTuple):
    """A kind of sample, and patterns for topic names: the best first, and the unsuitable."""

    kind: type
    best: tuple[str, ...]
    never: str


CAMERA = r"camera|d4\d5"
OTHER_SENSOR = "livox|lidar|ouster|zed|t265"

ROLES = {
    # camera_pose needs no calibration file. OpenVINS's odomimu and VINS's imu_propagate are
    # predictions, which an autopilot should not fuse. Isaac's vo_pose has no lagging twist.
    "vins.topic": Role(
        Odometry,
        ("/camera_pose$", "/poseimu$", "/vo_pose$", "/odometry$", "(?i)odom(?!etry_rect)", ""),
        "/(mavros|mission|fmu|ap|vr|pico)/|extrinsic|keyframe|goal|initialpose|truth|slam_odom",
    ),
    "attitude.topic": Role(
        Attitude,
        ("imu/data$|vehicle_attitude|ap/pose", "imu", "mavros"),
        f"{CAMERA}|{OTHER_SENSOR}|poseimu|/(mission|vr|pico)/",
    ),
    "flight_imu.topic": Role(
        Imu, ("data_raw|sensor_combined|ap/imu", ""), f"{CAMERA}|{OTHER_SENSOR}"
    ),
    "camera_imu.topic": Role(Imu, (f"({CAMERA}).*imu", f"({OTHER_SENSOR}).*imu"), "/sample$"),
    "autopilot.armed_topic": Role(
        Arming, ("mavros/state$|vehicle_control_mode|armed|/ap/status$",), "/mission/"
    ),
    "autopilot.pose_topic": Role(
        AutopilotPose, ("local_position/pose$|out/vehicle_odometry",), "/mission/"
    ),
}
# Left unset, these take the link's usual topic in flight, even if it was not recorded.
OPTIONAL = ("autopilot.armed_topic", "autopilot.pose_topic")


def candidates(recording: Recording, role: Role) -> dict[str, str]:
    """Topics of a fitting name and type, each with the reason why it is unreadable, or ""."""
    names = [t for t, kind in sorted(recording.topics.items()) if kind in wire.DECODERS[role.kind]]
    ranked = (t for pattern in role.best for t in names if re.search(pattern, t))
    fitting = dict.fromkeys(topic for topic in ranked if not re.search(role.never, topic))
    return {topic: _objection(recording, topic, role.kind) for topic in fitting}


def _objection(recording: Recording, topic: str, kind: type) -> str:
    port = peek(recording, topic, kind, lambda sample, now: None)
    return "" if port.accepted else port.trouble or "no message"

"""Which link to the autopilot is in use, and the topics that go with it."""

import re
from dataclasses import dataclass
from enum import Enum

from .schema import Settings


class Link(Enum):
    """The values are the part of a topic's name that gives the link away."""

    MAVROS = "mavros"
    PX4_DDS = "fmu"
    ARDUPILOT_DDS = "ap"


_FEEDS = {"mavros": Link.MAVROS, "px4": Link.PX4_DDS}
# The topics of arming, local pose and set-points. ArduPilot's DDS pose is from home, not in L.
_USUAL = {
    Link.MAVROS: ("state", "local_position/pose", "setpoint_position/local"),
    Link.PX4_DDS: ("out/vehicle_control_mode", "out/vehicle_odometry", "in/trajectory_setpoint"),
    Link.ARDUPILOT_DDS: ("status", "", ""),
}
_FEED_LEAVES = {Link.MAVROS: "odometry/out", Link.PX4_DDS: "in/vehicle_visual_odometry"}
# PX4's EKF2 drops older poses, and ArduPilot's VISO_DELAY_MS ends at 250.
_MAX_AGE_S = {Link.PX4_DDS: 0.3, Link.MAVROS: 0.25}
# Both autopilots dead-reckon for longer than this before their failsafe acts.
_COAST_TIME_S = 3.0


@dataclass(frozen=True)
class AutopilotLink:
    """An empty topic is off. `kind` is None where no topic's name shows the link."""

    kind: Link | None
    root: str
    """What the link's topics begin with, such as `/uav7/mavros`."""
    armed_topic: str
    pose_topic: str
    setpoint_topic: str
    trajectory_topic: str
    """Takes set-points that have a velocity."""
    mode_topic: str
    """Tells whether PX4 is in Offboard, whatever `armed_topic` is. Only its DDS needs that."""
    feed_topic: str
    """Where a feed would go, even if it is off."""
    max_age_s: float
    """The oldest pose that the autopilot can use."""
    coast_time_s: float
    """For how long our coast is fed after an alarm. 0 without a feed."""

    @staticmethod
    def from_settings(settings: Settings) -> "AutopilotLink":
        autopilot = settings.autopilot
        kind = _FEEDS.get(autopilot.feed)
        max_age_s = (autopilot.max_age or _MAX_AGE_S[kind]) if kind else settings.guard.max_age
        root = kind.value if kind else ""
        names = "|".join([kind.value] if kind else [link.value for link in Link])
        for topic in (autopilot.setpoint_topic, autopilot.feed_topic, settings.attitude.topic):
            if found := re.match(rf"((?:.*/)?({names}))/", topic or ""):
                root, kind = found[1], Link(found[2])
                break
        usual = [f"{root}/{leaf}" if leaf else "" for leaf in _USUAL[kind]] if kind else [""] * 3
        given = autopilot.armed_topic, autopilot.pose_topic, autopilot.setpoint_topic
        armed, pose, setpoint = (u if g is None else g for g, u in zip(given, usual, strict=True))
        mode = usual[0] if kind is Link.PX4_DDS else ""
        feed = autopilot.feed_topic or (
            f"{root}/{_FEED_LEAVES[kind]}" if kind in _FEED_LEAVES else ""
        )
        coast_s = _COAST_TIME_S if autopilot.coast_time is None else autopilot.coast_time
        coast_s = 0.0 if autopilot.feed == "none" else coast_s
        # A topic of the user's own, such as a filter's, must not be bypassed.
        stem, usual_leaf, _ = setpoint.partition(_USUAL[Link.MAVROS][2])
        raw = f"{stem}setpoint_raw/local" if usual_leaf else ""
        trajectory = setpoint if kind is Link.PX4_DDS else raw
        return AutopilotLink(
            kind, root, armed, pose, setpoint, trajectory, mode, feed, max_age_s, coast_s
        )

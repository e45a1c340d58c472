"""Sends set-points in L, in the link's own messages."""

from ...geometry import Pose
from ...ports import Delivery, Input, Output
from ...samples import Arming, Setpoint, StampedPose
from ...settings.link import AutopilotLink, Link
from ..chain import Chain
from ..sensing.sensors import ARMING_EXPIRY

NOT_OFFBOARD = "PX4 is not in Offboard"
NO_TOPIC = "autopilot.setpoint_topic is not set"


def _output(topic: str, msgtype: str) -> Output[Setpoint]:
    return Output(topic, msgtype, delivery=Delivery.BEST_EFFORT, optional=True)


class MavrosSender:
    """`send` returns why it could not, or "". Only a plain pose needs no mavros_msgs."""

    def __init__(self, chain: Chain, link: AutopilotLink) -> None:
        self._pose: Output[StampedPose] = Output(
            link.setpoint_topic, "geometry_msgs/msg/PoseStamped", ("map",)
        )
        self._raw = _output(link.trajectory_topic, "mavros_msgs/msg/PositionTarget")
        for output in (self._pose, self._raw):
            if output.topic:
                chain.add_output(output)

    def send(self, point: Setpoint, as_pose: bool) -> str:
        if not self._pose.topic:
            return NO_TOPIC
        if as_pose and point.p and point.R and not point.v:
            self._pose.send(StampedPose(point.stamp, Pose(point.p, point.R)))
            return ""
        if not self._raw.topic:
            return "autopilot.setpoint_topic takes only poses"
        self._raw.send(point)
        return self._raw.trouble


class Px4Sender:
    def __init__(self, chain: Chain, link: AutopilotLink) -> None:
        topic = link.setpoint_topic
        mode_topic = topic[: topic.rfind("/") + 1] + "offboard_control_mode"
        self._control = chain.add_output(_output(mode_topic, "px4_msgs/msg/OffboardControlMode"))
        self._setpoint = chain.add_output(_output(topic, "px4_msgs/msg/TrajectorySetpoint"))
        self._mode = chain.add_input(
            Input(
                "autopilot mode", link.mode_topic, Arming, self._on_mode, delivery=Delivery.LATCHED
            )
        )
        self._offboard = False

    def _on_mode(self, mode: Arming, now: int) -> None:
        self._offboard = mode.offboard

    def send(self, point: Setpoint, as_pose: bool) -> str:
        # PX4 enters and stays in Offboard only while it is told which kind of set-point to follow.
        self._control.send(point)
        # Its own modes share the set-point topic, and it follows whoever wrote last.
        if not (self._offboard and self._mode.heard_within(ARMING_EXPIRY, point.stamp)):
            return self._setpoint.trouble or NOT_OFFBOARD
        self._setpoint.send(point)
        return ""


def make_sender(chain: Chain, link: AutopilotLink) -> MavrosSender | Px4Sender:
    over_dds = link.kind is Link.PX4_DDS and link.setpoint_topic
    return (Px4Sender if over_dds else MavrosSender)(chain, link)

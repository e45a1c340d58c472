"""The parameters of the link to the autopilot."""

from dataclasses import dataclass
from typing import Literal, get_args

from .declare import boolean, choice, frame, number, parameter, topic_name

Stamps = Literal["message", "receipt"]
FeedKind = Literal["none", "mavros", "px4"]


@dataclass(frozen=True)
class Autopilot:
    armed_topic: str | None = parameter(
        None,
        topic_name,
        "Bool, `mavros_msgs/State`, `px4_msgs/VehicleControlMode` or `ardupilot_msgs/Status`. "
        "With it, the origin follows the aircraft until the first arming, and is latched only "
        "while disarmed. Unset: the link's own, if it is published.",
        example="mavros/state",
    )
    pose_topic: str | None = parameter(
        None,
        topic_name,
        "The autopilot's own local pose: PoseStamped, Odometry or `px4_msgs/VehicleOdometry`. "
        "Unset: `mavros/local_position/pose` or `fmu/out/vehicle_odometry`, by the link.",
        example="mavros/local_position/pose",
    )
    setpoint_topic: str | None = parameter(
        None,
        topic_name,
        "Where `mission/setpoint` is passed on. "
        "Unset: `mavros/setpoint_position/local` or `fmu/in/trajectory_setpoint`, by the link.",
        example="mavros/setpoint_position/local",
    )
    stamps: Stamps = parameter(
        "message",
        choice(*get_args(Stamps)),
        "`receipt` stamps attitude and flight IMU on arrival, for an unsynchronised autopilot.",
    )
    feed: FeedKind = parameter(
        "none",
        choice(*get_args(FeedKind)),
        "Send the pose to the autopilot: `mavros` or `px4`.",
    )
    feed_topic: str | None = parameter(
        None,
        topic_name,
        "Unset: `mavros/odometry/out` or `fmu/in/vehicle_visual_odometry`, with the link's prefix.",
        example="mavros/odometry/out",
    )
    odom_frame: str = parameter(
        "odom", frame, "MAVROS's `odom_frame_id`. With another name, MAVROS sends garbage."
    )
    base_link_frame: str = parameter("base_link", frame, "MAVROS's `base_link_frame_id`, likewise.")
    max_age: float | None = parameter(
        None,
        number(0.02, 5, "s"),
        "With a feed, older poses are late, because the autopilot cannot use them. "
        "Unset: 0.3 for `px4` and 0.25 for `mavros`. Raise it only with PX4's `EKF2_DELAY_MAX`.",
        example=0.3,
    )
    coast_time: float | None = parameter(
        None,
        number(0, 10, "s"),
        "For how many seconds the feed goes on from the IMU alone once the odometry has failed, so "
        "that the autopilot unlearns a false velocity. 0 is off. Unset: 3.",
        example=3.0,
    )
    request_rates: bool = parameter(
        True,
        boolean,
        "Ask MAVROS for the messages that we need, after each boot. No rate is ever lowered.",
    )

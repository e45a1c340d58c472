"""Message types and objects without ROS, from rosbags."""

from functools import cache
from typing import Any

import numpy as np

# rosbags knows neither px4_msgs nor mavros_msgs.
VEHICLE_ODOMETRY = """uint64 timestamp
uint64 timestamp_sample
uint8 pose_frame
float32[3] position
float32[4] q
uint8 velocity_frame
float32[3] velocity
float32[3] angular_velocity
float32[3] position_variance
float32[3] orientation_variance
float32[3] velocity_variance
uint8 reset_counter
int8 quality
"""
TRAJECTORY_SETPOINT = """uint64 timestamp
float32[3] position
float32[3] velocity
float32[3] acceleration
float32[3] jerk
float32 yaw
float32 yawspeed
"""
OFFBOARD_CONTROL_MODE = """uint64 timestamp
bool position
bool velocity
bool acceleration
bool attitude
bool body_rate
bool thrust_and_torque
bool direct_actuator
"""
POSITION_TARGET = """std_msgs/Header header
uint8 coordinate_frame
uint16 type_mask
geometry_msgs/Point position
geometry_msgs/Vector3 velocity
geometry_msgs/Vector3 acceleration_or_force
float32 yaw
float32 yaw_rate
"""
UNKNOWN_TO_ROSBAGS = {
    "mavros_msgs/msg/PositionTarget": POSITION_TARGET,
    "mavros_msgs/msg/StatusText": "std_msgs/Header header\nuint8 severity\nstring text\n",
    "px4_msgs/msg/VehicleOdometry": VEHICLE_ODOMETRY,
    "px4_msgs/msg/TrajectorySetpoint": TRAJECTORY_SETPOINT,
    "px4_msgs/msg/OffboardControlMode": OFFBOARD_CONTROL_MODE,
}


class RosbagsMessages:
    """With Humble's definitions."""

    def __init__(self) -> None:
        from rosbags.typesys import Stores, get_typestore

        self._store = get_typestore(Stores.ROS2_HUMBLE)
        self._defaults = cache(self._default_fields)

    def definition(self, msgtype: str) -> tuple[str, str]:
        """The type's text and its hash, as a bag stores them."""
        from rosbags.typesys import get_types_from_msg

        if msgtype not in self._store.types:
            self._store.register(get_types_from_msg(UNKNOWN_TO_ROSBAGS[msgtype], msgtype))
        text, _ = self._store.generate_msgdef(msgtype, ros_version=2)
        return text, self._store.hash_rihs01(msgtype)

    def make(self, msgtype: str, /, **fields: Any) -> Any:
        return self._store.types[msgtype](**{**self._defaults(msgtype), **fields})

    def serialise(self, message: Any) -> bytes:
        return bytes(self._store.serialize_cdr(message, message.__msgtype__))

    def _default_fields(self, msgtype: str) -> dict[str, object]:
        _, fields = self._store.fielddefs[msgtype]
        return {name: self._default(*description) for name, description in fields}

    def _default(self, kind: object, details: Any) -> object:
        from rosbags.interfaces import Nodetype

        if kind is Nodetype.NAME:
            return self.make(details)
        if kind is Nodetype.BASE:
            return "" if details[0] == "string" else 0
        (element_kind, element), _ = details
        numbers = element_kind is Nodetype.BASE and element[0] != "string"
        return np.empty(0, element[0]) if numbers else []

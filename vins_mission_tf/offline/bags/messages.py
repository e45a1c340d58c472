"""Message definitions without ROS, from rosbags."""

from functools import cache
from typing import Any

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


@cache
def typestore() -> Any:
    """Humble's definitions."""
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_HUMBLE)


def typestore_with(msgtype: str) -> Any:
    from rosbags.typesys import get_types_from_msg

    if msgtype not in typestore().types:
        typestore().register(get_types_from_msg(UNKNOWN_TO_ROSBAGS[msgtype], msgtype))
    return typestore()

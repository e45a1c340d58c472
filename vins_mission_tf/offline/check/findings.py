"""What `check` can find."""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from .rewrite import lines

HOW_TO_MOVE = (
    "rest for 3 s, then roll, pitch and yaw the aircraft by hand, each by ±30° about once a "
    "second, while you move it to and fro, for 20 s, with the camera facing something textured"
)


class Kind(Enum):
    """docs/check.md and docs/logs.md explain each value."""

    DAMAGED_BAG = "damaged_bag"
    BAD_MESSAGES = "bad_messages"
    UNRELATED_CLOCKS = "unrelated_clocks"
    AUTOPILOT_CLOCK = "autopilot_clock"
    TIME_SYNC = "time_sync"
    LOW_RATE = "low_rate"
    GROWING_LATENCY = "growing_latency"
    HIGH_LATENCY = "high_latency"
    IMU_UNITS = "imu_units"
    GRAVITY_REMOVED = "gravity_removed"
    NED_FRD = "ned_frd"
    HEADING_AS_YAW = "heading_as_yaw"
    FRD_PITCH = "frd_pitch"
    QUATERNION_ORDER = "quaternion_order"
    INVERSE_ROTATION = "inverse_rotation"
    POSITION_AXES = "position_axes"
    LEVEL_FRAME = "level_frame"
    BODY_AS_CAMERA = "body_as_camera"
    CAMERA_AS_BODY = "camera_as_body"
    SENSOR_AS_CAMERA = "sensor_as_camera"
    CAMERA_AS_SENSOR = "camera_as_sensor"
    MOUNT_APPLIED_TWICE = "mount_applied_twice"
    MOUNT_LEFT_OUT = "mount_left_out"
    INVERTED_EXTRINSIC = "inverted_extrinsic"
    WORLD_NOT_LEVEL = "world_not_level"
    MOUNT_TILT = "mount_tilt"
    MOUNT = "mount"
    LEVER_ARM = "lever_arm"
    SCALE = "scale"
    IMU_AXES = "imu_axes"
    SENSORS_DISAGREE = "sensors_disagree"
    TIME_OFFSET = "time_offset"
    TWIST_FRAME = "twist_frame"
    TOO_LITTLE_MOTION = "too_little_motion"
    NO_REST = "no_rest"
    ARMED_WITHOUT_POSE = "armed_without_pose"
    ODOMETRY_FAULT = "odometry_fault"
    IMU_LINK = "imu_link"
    AUTOPILOT_POSITION = "autopilot_position"
    AUTOPILOT_HEIGHT = "autopilot_height"
    AUTOPILOT_YAW = "autopilot_yaw"
    AUTOPILOT_LATENCY = "autopilot_latency"
    AUTOPILOT_JUMP = "autopilot_jump"
    STALLS = "stalls"
    NOT_FUSED = "not_fused"
    REJECTED = "rejected"
    CRASH = "crash"


class Finding(NamedTuple):
    """`fix` tells the user what to do. `changes` are the parameters that do it, if any can."""

    kind: Kind
    detail: str
    fix: str
    changes: Mapping[str, object] | None = None

    @staticmethod
    def of_settings(kind: Kind, detail: str, changes: Mapping[str, object]) -> "Finding":
        return Finding(kind, detail, lines(changes), changes)

"""What `check` can find."""

from typing import NamedTuple

KINDS = (
    "bad_messages",
    "unrelated_clocks",
    "low_rate",
    "growing_latency",
    "high_latency",
    "imu_units",
    "gravity_removed",
    "ned_frd",
    "heading_as_yaw",
    "frd_pitch",
    "quaternion_order",
    "inverse_rotation",
    "level_frame",
    "body_as_camera",
    "camera_as_body",
    "mount_applied_twice",
    "mount_left_out",
    "inverted_extrinsic",
    "world_not_level",
    "mount_tilt",
    "mount",
    "imu_axes",
    "sensors_disagree",
    "time_offset",
    "twist_frame",
    "too_little_motion",
    "no_rest",
    "odometry_fault",
)


class Finding(NamedTuple):
    """`kind` is one of `KINDS`, and `fix` is the line to change or the thing to do."""

    kind: str
    detail: str
    fix: str

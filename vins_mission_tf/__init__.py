"""Visual-inertial odometry as a guarded aircraft pose in a level frame at the take-off point."""

from typing import Any

from .geometry import Pose, Rotation
from .geometry.carla import (
    SimPose,
    airsim_to_carla,
    carla_to_airsim,
    carla_to_ros,
    convert_imu,
    convert_poses,
    convert_rates,
    convert_vectors,
    ros_to_carla,
)
from .geometry.vr import PICO_TO_ROBOT, UNITY_TO_ROBOT, vr_pose_to_robot

__all__ = [
    "PICO_TO_ROBOT",
    "UNITY_TO_ROBOT",
    "Pose",
    "Rotation",
    "SimPose",
    "Teleop",
    "airsim_to_carla",
    "carla_to_airsim",
    "carla_to_ros",
    "convert_imu",
    "convert_poses",
    "convert_rates",
    "convert_vectors",
    "ros_to_carla",
    "vr_pose_to_robot",
]


def __getattr__(name: str) -> Any:
    """`Teleop` is loaded on first use, since it would slow the start of every node."""
    if name != "Teleop":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .chains.pico.teleop import Teleop

    return Teleop

"""Visual-inertial odometry as a guarded aircraft pose in a level frame at the take-off point."""

from .geometry import Pose, Rotation
from .geometry.carla import SimPose, airsim_to_carla, carla_to_airsim, carla_to_ros, ros_to_carla
from .geometry.vr import PICO_TO_ROBOT, UNITY_TO_ROBOT, vr_pose_to_robot

__all__ = [
    "PICO_TO_ROBOT",
    "UNITY_TO_ROBOT",
    "Pose",
    "Rotation",
    "SimPose",
    "airsim_to_carla",
    "carla_to_airsim",
    "carla_to_ros",
    "ros_to_carla",
    "vr_pose_to_robot",
]

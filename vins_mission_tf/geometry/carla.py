"""Between CARLA (left-handed, z up), AirSim (NED) and ROS's `map`, in the CarlaAir simulator."""

from typing import NamedTuple

from .conventions import R_FLU_FRD
from .pose import Pose
from .rotation import Rotation
from .vector import Vector

TOWN10HD_OFFSET: Vector = (172.20, -183.86, 27.45)  # m, as published for CarlaAir


class SimPose(NamedTuple):
    """In metres and degrees. The angles are the same numbers in CARLA and in AirSim."""

    x: float
    y: float
    z: float
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0


def carla_to_airsim(pose: SimPose, offset: Vector = TOWN10HD_OFFSET) -> SimPose:
    x, y, z, *angles = pose
    return SimPose(x + offset[0], y + offset[1], -z + offset[2], *angles)


def airsim_to_carla(pose: SimPose, offset: Vector = TOWN10HD_OFFSET) -> SimPose:
    x, y, z, *angles = pose
    return SimPose(x - offset[0], y - offset[1], offset[2] - z, *angles)


def carla_to_ros(pose: SimPose) -> Pose:
    """The FLU body in `map`, as the ROS bridges publish it."""
    x, y, z, roll, pitch, yaw = pose
    return Pose((x, -y, z), Rotation.from_rpy_deg(roll, -pitch, -yaw))


def ros_to_carla(pose: Pose) -> SimPose:
    (x, y, z), (roll, pitch, yaw) = pose.p, pose.R.rpy_deg()
    return SimPose(x, -y, z, roll, -pitch, -yaw)


def ned_in_map(offset: Vector) -> Pose:
    """The pose of AirSim's world in ROS's `map`: a half turn about x, and a shift.

    TF cannot link AirSim to CARLA's own axes, because they are a mirror image of each other.
    """
    return Pose((-offset[0], offset[1], offset[2]), R_FLU_FRD)


def offset_between(carla: Vector, airsim: Vector) -> Vector:
    """The offset, from the same position as CARLA and as AirSim give it."""
    return (airsim[0] - carla[0], airsim[1] - carla[1], airsim[2] + carla[2])

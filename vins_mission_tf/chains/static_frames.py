"""Frames that the parameters alone define."""

from collections import Counter

from ..geometry import Pose
from ..geometry.carla import ned_in_map
from ..geometry.conventions import R_FLU_FRD
from ..ports import Delivery, Output
from ..samples import Transform, Transforms
from ..settings import Rig, Settings
from ..settings.rig import X_LINK_C

AIRSIM_ROS_WORLD = "world_ned"  # the root frame of airsim_ros_pkgs


def static_tf_output() -> Output[Transforms]:
    """Each message must hold all of its sender's frames: a late listener gets only the last."""
    return Output("/tf_static", "tf2_msgs/msg/TFMessage", delivery=Delivery.LATCHED)


def mount_frames(settings: Settings) -> list[Transform]:
    """The mount, and for a camera its optical frame."""
    rig, tf = Rig.from_settings(settings), settings.tf
    base, link, optical = map(settings.frame, (tf.base_link, tf.camera_link, tf.camera_optical))
    frames = [Transform(base, link, rig.X_B_LINK)] if rig.X_B_LINK else []
    return [*frames, Transform(link, optical, X_LINK_C)] if rig.X_BC else frames


def carla_frames(settings: Settings) -> list[Transform]:
    """AirSim's world, then each drone's frames. They belong to the simulator: no prefix."""
    carla = settings.carla
    offset, _ = settings.carla_calibration()
    half_turn = Pose(R=R_FLU_FRD)
    frames = [Transform(carla.map_frame, carla.ned_frame, ned_in_map(offset))]
    if carla.drone_bridge == "carlaair":
        frames += [Transform(name, f"{name}_frd", half_turn) for name in carla.drone_names()]
    else:
        if carla.ned_frame != AIRSIM_ROS_WORLD:
            frames.append(Transform(carla.ned_frame, AIRSIM_ROS_WORLD, Pose()))
        for name in carla.drone_names():
            # In this bridge, the frame `name` is the start point, which does not move.
            body = f"{name}/odom_local_ned"
            frames.append(Transform(body, f"{name}_frd", Pose()))
            frames.append(Transform(body, f"{name}_flu", half_turn))
    names = Counter([carla.map_frame, *carla.drone_names(), *(link.child for link in frames)])
    name, uses = names.most_common(1)[0]
    if uses > 1:
        key = "carla.drones" if name in carla.drone_names() else "carla.ned_frame"
        raise settings.error(key, f"two frames would both be called {name}")
    return frames

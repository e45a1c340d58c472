"""Frames that the parameters alone define."""

from ..geometry import Pose
from ..geometry.carla import ned_in_map
from ..geometry.conventions import R_FLU_FRD
from ..ports import Delivery, Output
from ..samples import Transform, Transforms
from ..settings import Rig, Settings
from ..settings.rig import X_LINK_C


def static_tf_output() -> Output[Transforms]:
    """Each message must hold all of its sender's frames: a late listener gets only the last."""
    return Output("/tf_static", "tf2_msgs/msg/TFMessage", delivery=Delivery.LATCHED)


def mount_frames(settings: Settings) -> list[Transform]:
    """The mount and the optical rotation, which together are `X_BC`."""
    X_BC, tf = Rig.from_settings(settings).X_BC, settings.tf
    if X_BC is None:
        return []
    base, link, optical = map(settings.frame, (tf.base_link, tf.camera_link, tf.camera_optical))
    return [Transform(base, link, X_BC @ X_LINK_C.inverse()), Transform(link, optical, X_LINK_C)]


def carla_frames(settings: Settings) -> list[Transform]:
    """These belong to the simulator's world, so they take no prefix."""
    carla = settings.carla
    offset, _ = settings.carla_calibration()
    frames = [Transform(carla.map_frame, carla.ned_frame, ned_in_map(offset))]
    if drone := carla.drone_frame:
        frames.append(Transform(drone, f"{drone}_frd", Pose(R=R_FLU_FRD)))
    return frames

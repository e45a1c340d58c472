"""AirSim's frames under CARLA's `map`."""

from typing import Any

from launch import LaunchDescription

from vins_mission_tf.chains.static_frames import carla_frames
from vins_mission_tf.nodes.launching import Launch, describe


def _actions(launch: Launch) -> list[Any]:
    map_frame = carla_frames(launch.settings)[0].parent
    node = launch.node("static_tf_node", {"tf.static": "carla"}, name="carla_static_tf_node")
    return [node, *launch.rviz("carla_airsim.rviz", map_frame)]


def generate_launch_description() -> LaunchDescription:
    return describe(_actions)

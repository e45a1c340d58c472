"""AirSim's world and its drones in the same TF tree as CARLA's `map`."""

from typing import Any

from launch import LaunchDescription
from launch.actions import LogInfo

from vins_mission_tf.chains.static_frames import carla_frames
from vins_mission_tf.nodes.launching import Launch, describe
from vins_mission_tf.settings import load_settings


def _actions(launch: Launch) -> list[Any]:
    given = {f"carla.{name}": launch.arguments[name] for name in ("drones", "drone_bridge")}
    overrides = {name: value for name, value in given.items() if value}
    context = launch.settings.context
    settings = load_settings(context.file, overrides, context.namespace)
    frames = carla_frames(settings)
    node = launch.node(
        "static_tf_node", {"tf.static": "carla", **overrides}, name="carla_static_tf_node"
    )
    actions = [node, *launch.rviz("carla_airsim.rviz", settings.carla.map_frame)]
    published = {settings.carla.map_frame, *(link.child for link in frames)}
    if bodies := sorted({link.parent for link in frames} - published):
        hint = f"The drones join the tree once their bridge publishes {', '.join(bodies)} in TF."
        actions.append(LogInfo(msg=hint))
    return actions


def generate_launch_description() -> LaunchDescription:
    return describe(
        _actions,
        drones=("", "The drones' names, between commas. Overrides carla.drones."),
        drone_bridge=("", "carlaair or airsim_ros_pkgs. Overrides carla.drone_bridge."),
    )

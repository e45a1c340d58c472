"""The aircraft: its pose and acceleration in the mission frame, and its camera mount."""

from pathlib import Path
from typing import Any

from launch import LaunchDescription

from vins_mission_tf.chains.mission import mission_chains
from vins_mission_tf.errors import InputError
from vins_mission_tf.nodes.launching import Launch, describe
from vins_mission_tf.nodes.topics import message_class


def _actions(launch: Launch) -> list[Any]:
    settings, bag = launch.settings, launch.arguments["bag"]
    if settings.context.file is None:
        raise InputError("params:=FILE is needed; start from a file in this package's config/")
    if bag and not Path(bag).expanduser().exists():
        raise InputError(f"bag:={bag}: no such file or folder")
    launch.use_sim_time |= bool(bag)
    respawn = launch.flag("respawn")
    nodes = []
    for chain in mission_chains(settings):
        # A missing px4_msgs stops the launch here, and not the node again and again.
        for port in chain.outputs:
            message_class(port.msgtype)
        nodes.append(launch.node(chain.name, respawn=respawn, respawn_delay=1.0))
    nodes.append(launch.node("static_tf_node", {"tf.static": "mount"}))
    if bag:
        nodes.append(launch.node("bag_player", arguments=[str(Path(bag).expanduser())]))
    return nodes + launch.rviz("mission.rviz", settings.frame(settings.tf.mission))


def generate_launch_description() -> LaunchDescription:
    return describe(
        _actions,
        bag=("", "Play this recording's input topics to the nodes, on sim time."),
        respawn=("true", "Restart a node that dies."),
    )

"""The aircraft: its pose and acceleration in the mission frame, and its camera mount."""

from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription

from vins_mission_tf.chains.aircraft import mission_chains
from vins_mission_tf.chains.cloud import CloudChain
from vins_mission_tf.errors import InputError
from vins_mission_tf.nodes.launching import Launch, describe
from vins_mission_tf.nodes.respawn import Respawn
from vins_mission_tf.nodes.topics import message_class


def _actions(launch: Launch) -> list[Any]:
    settings, bag = launch.settings, launch.arguments["bag"]
    if settings.context.file is None:
        raise InputError("params:=FILE is needed; start from a file in this package's config/")
    if bag and not Path(bag).expanduser().exists():
        raise InputError(f"bag:={bag}: no such file or folder")
    launch.use_sim_time |= bool(bag)
    # A missing px4_msgs stops the launch here, and not the node again and again.
    for chain in mission_chains(settings):
        for port in chain.outputs:
            if not port.optional:
                message_class(port.msgtype)
    overrides = {"tf.static": "mount"}
    if bag or not launch.flag("record"):
        overrides["record.folder"] = ""
    programs = ["mission_nodes"]
    if settings.cloud.topic:
        programs.append(CloudChain(settings).name)
    respawn = launch.flag("respawn")
    nodes = [launch.node(p, overrides, on_exit=Respawn(p) if respawn else None) for p in programs]
    if bag:
        path = str(Path(bag).expanduser())
        nodes.append(launch.node("bag_player", arguments=[path], on_exit=_fail_with_player))
    return nodes + launch.rviz("mission.rviz", settings.mission_frame)


def _fail_with_player(exited: Any, context: LaunchContext) -> None:
    if exited.returncode > 0 and not context.is_shutdown:
        raise InputError("bag:= cannot be played; bag_player has given the reason above")


def generate_launch_description() -> LaunchDescription:
    return describe(
        _actions,
        bag=("", "Play this recording's input topics to the nodes, on sim time."),
        record=("true", "Record flights in record.folder, if the file sets it and no bag plays."),
        respawn=("true", "Restart the nodes if their process dies."),
    )

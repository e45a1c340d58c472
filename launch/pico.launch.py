"""A Pico headset's poses in a robot's axes."""

from pathlib import Path
from typing import Any

from launch import LaunchDescription

from vins_mission_tf.chains.pico import PicoChain
from vins_mission_tf.nodes.launching import Launch, describe
from vins_mission_tf.wire.pico_log import read_log


def _actions(launch: Launch) -> list[Any]:
    settings, argument = launch.settings, launch.arguments["log"]
    log = Path(argument).expanduser().absolute() if argument else settings.pico.log
    # Bad parameters or a bad log are reported here, before any node starts.
    PicoChain(settings)
    if log:
        next(read_log(log))
    node = launch.node("pico_node", {"pico.log": str(log)} if log else {})
    fixed_frame = settings.pico.robot_frame or settings.frame(settings.pico.origin_frame)
    return [node, *launch.rviz("pico.rviz", fixed_frame)]


def generate_launch_description() -> LaunchDescription:
    return describe(_actions, log=("", "Play the headset app's log, in place of a headset."))

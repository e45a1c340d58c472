"""Settings from a node's ROS parameters, and back into them."""

import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..errors import InputError
from ..settings import Settings, load_settings


def read_settings(nodes: Sequence[Node]) -> Settings:
    """Loads `params_file` and applies `-p` overrides. The nodes of one process share the result."""
    given: dict[str, object] = {}
    for node in nodes:
        for name, parameter in node.get_parameters_by_prefix("").items():
            value = _plain(parameter.value)
            if name != "use_sim_time" and given.setdefault(name, value) != value:
                raise InputError(f"{name}: differs between the nodes of one process")
    file = given.pop("params_file", None)
    if isinstance(config := given.get("vins.config"), str):
        given["vins.config"] = _beside_ros_file(config)
    if any(node.get_parameter("use_sim_time").value for node in nodes):
        given["use_sim_time"] = True
    return load_settings(str(file) if file else None, given, nodes[0].get_namespace())


def show_settings(node: Node, settings: Settings) -> None:
    """Declares the parameters for `ros2 param`, and refuses changes from then on.

    Those that are unset are left out: ROS has no value that a dump would give back as unset.
    """
    declarations = [
        (name, _plain(value), ParameterDescriptor(description=its.help, dynamic_typing=True))
        for name, value, its in settings.parameters()
        if value is not None and not node.has_parameter(name)
    ]
    node.declare_parameters("", declarations)
    if settings.context.use_sim_time:
        node.set_parameters([Parameter("use_sim_time", value=True)])
    node.add_on_set_parameters_callback(
        lambda _: SetParametersResult(successful=False, reason="read once; restart the node")
    )


def _plain(value: object) -> object:
    """A value of a type that both ROS and the loader accept."""
    if isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Path) or value is None:
        return str(value or "")
    return list(value)  # type: ignore[call-overload]


def _beside_ros_file(name: str) -> str:
    """A path is relative to the file that gives it, but ROS does not say which file that was."""
    for flag, file in pairwise(sys.argv):
        if flag == "--params-file" and (beside := Path(file).parent / name).is_file():
            return str(beside)
    return name

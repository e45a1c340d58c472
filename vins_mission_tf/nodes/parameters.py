"""Settings from a node's ROS parameters, and back into them."""

import sys
from itertools import pairwise
from pathlib import Path

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..settings import Settings, load_settings

# rclpy's own parameters.
_FOREIGN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def declare_settings(node: Node) -> Settings:
    """Loads `params_file`, applies `-p` overrides, and shows the result to `ros2 param`."""
    given = {
        name: parameter.value
        for name, parameter in node.get_parameters_by_prefix("").items()
        if not name.startswith(_FOREIGN)
    }
    file = given.pop("params_file", None)
    overrides = {name: _plain(value) for name, value in given.items()}
    if isinstance(config := overrides.get("vins.config"), str):
        overrides["vins.config"] = _beside_ros_file(config)
    settings = load_settings(file or None, overrides, node.get_namespace())

    for name, value, declaration in settings.parameters():
        if name not in given:
            descriptor = ParameterDescriptor(description=declaration.help, dynamic_typing=True)
            node.declare_parameter(name, _plain(value), descriptor)
    if settings.context.use_sim_time:
        node.set_parameters([Parameter("use_sim_time", value=True)])
    node.add_on_set_parameters_callback(
        lambda _: SetParametersResult(successful=False, reason="read once; restart the node")
    )
    return settings


def _plain(value: object) -> object:
    """A value that both ROS and the loader take. One that is left to be worked out shows as ""."""
    if isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Path) or value is None:
        return str(value or "")
    return list(value)  # type: ignore[call-overload]


def _beside_ros_file(name: str) -> str:
    """ROS's `--params-file` forgets where a value came from, and paths are relative to that."""
    for flag, file in pairwise(sys.argv):
        if flag == "--params-file" and (beside := Path(file).parent / name).is_file():
            return str(beside)
    return name

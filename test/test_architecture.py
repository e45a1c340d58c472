"""Imports run downwards only, and each layer uses only the libraries that it may."""

import ast
import sys

import pytest

from support import ROOT

PACKAGE = ROOT / "vins_mission_tf"
LAYERS = [
    {"errors", "geometry", "version"},
    {"settings", "samples", "events"},
    {"clocks"},
    {"ports", "vr_samples"},
    {"chains", "wire"},
    {"nodes", "offline"},
    {"cli", "player", "__init__"},
]
EVERYWHERE = {"numpy", "transforms3d", "yaml"}
ROS = {"rclpy", "rosidl_runtime_py", "tf2_ros"}
ROS |= {"rcl_interfaces", "rosgraph_msgs", "std_msgs", "std_srvs", "tf2_msgs"}
ROS |= {"diagnostic_msgs", "geometry_msgs"}
LIBRARIES = {
    "nodes": ROS | {"mcap", "launch", "launch_ros", "ament_index_python"},
    "player": ROS,
    "cli": ROS,
    "offline": {"rosbags", "jinja2", "tqdm", "lz4", "backports", "compression", "ruamel"}
    | {"mcap", "pyulog", "pymavlink", "pyarrow", "av"},
}


def imports(file):
    package = file.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield from ([*base, *module, alias.name] for alias in node.names)


@pytest.mark.parametrize("level", range(len(LAYERS)))
def test_a_layer_imports_only_from_below(level):
    for name in LAYERS[level]:
        files = list((PACKAGE / name).rglob("*.py")) or [PACKAGE / f"{name}.py"]
        libraries = EVERYWHERE | LIBRARIES.get(name, set()) | sys.stdlib_module_names
        if name == "chains":
            libraries -= {"time", "threading", "pathlib", "os", "io"}
        for file in files:
            for top, *rest in imports(file):
                if top == PACKAGE.name:
                    assert rest[0] in {name}.union(*LAYERS[:level]), file
                else:
                    assert top in libraries, file


def test_every_module_is_in_a_layer():
    present = {entry.stem for entry in PACKAGE.iterdir()} - {"__pycache__", "py"}
    assert present == set().union(*LAYERS)

"""Which sections of a file in ROS's parameter format are for our nodes."""

from collections.abc import Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from ..errors import InputError

NODES = (
    "alignment_node",
    "imu_node",
    "cloud_node",
    "pico_node",
    "static_tf_node",
    "carla_static_tf_node",
)
EVERY_NODE = "/**"


def own_sections(
    path: Path, content: dict[str, object], namespace: str
) -> list[tuple[str, object]]:
    """The node pattern and the `ros__parameters` of each section that applies to our nodes.

    A file without sections counts as one section for every node.
    """
    if not any(name.startswith("/") or _holds_parameters(content[name]) for name in content):
        return [(EVERY_NODE, content.get("ros__parameters", content))]
    sections = list(_sections(path, content, ""))
    for pattern, _ in sections:
        name = pattern.rpartition("/")[2]
        if name not in NODES and (close := get_close_matches(name, NODES, 1, 0.85)):
            raise InputError(f"{path}: {name}: unknown node; did you mean {close[0]}?")
    own = [
        (pattern, values)
        for pattern, values in sections
        if any(_matches(pattern, f"{namespace}/{node}", node) for node in NODES)
    ]
    if not own:
        raise InputError(
            f"{path}: no section is for this package in namespace {namespace or '/'}; "
            f"found {', '.join(pattern for pattern, _ in sections)}"
        )
    return own


def _matches(pattern: str, full_name: str, name: str) -> bool:
    return pattern == f"/{name}" or fnmatchcase(full_name, pattern.replace("/**/", "*/"))


def _holds_parameters(content: object) -> bool:
    return isinstance(content, dict) and any(
        name == "ros__parameters" or _holds_parameters(value) for name, value in content.items()
    )


def _sections(path: Path, content: dict[str, object], node: str) -> Iterator[tuple[str, object]]:
    for name, value in content.items():
        if name == "ros__parameters":
            yield node, value
        elif isinstance(value, dict) and (_holds_parameters(value) or not node):
            yield from _sections(path, value, f"{node}/{name.strip('/')}")
        else:
            raise InputError(f"{path}: {name}: must be under ros__parameters (two underscores)")

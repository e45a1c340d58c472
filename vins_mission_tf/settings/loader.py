"""The one reader of parameter files, for launch files, nodes and commands alike."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path

from ..errors import InputError
from .declare import boolean
from .schema import Context, Settings
from .sections import EVERY_NODE, own_sections
from .yaml_file import read_yaml

DECLARED = {name: declaration for name, _, declaration in Settings().parameters()}
UNSET = {name for name, default, _ in Settings().parameters() if default is None}
SECTIONS = {name.partition(".")[0] for name in DECLARED}
# Parameters that rclpy gives every node, but for `use_sim_time`.
ROS_OWN = ("start_type_description_service", "qos_overrides.")


def load_settings(
    file: Path | str | None = None,
    overrides: Mapping[str, object] | None = None,
    namespace: str = "",
) -> Settings:
    """The file's parameters, then `overrides` by dotted name. Raises InputError in one line."""
    path = None if file is None else Path(file).expanduser()
    namespace = f"/{namespace.strip('/')}".rstrip("/")
    values: dict[str, object] = {}
    if path is not None:
        values = _parse(_own_values(path, namespace), str(path), path.parent)
    values |= _parse(overrides or {}, "parameter override", Path())
    settings = Settings(Context(path, namespace, bool(values.pop("use_sim_time", False))))
    return settings.changed(values)


def _parse(values: Mapping[str, object], source: str, folder: Path) -> dict[str, object]:
    parsed: dict[str, object] = {}
    for name, value in values.items():
        # `ros2 param dump` names the file that the node read, beside every value from it.
        if name.startswith(ROS_OWN) or (name == "params_file" and len(values) > len(DECLARED) / 3):
            continue
        if name not in DECLARED and name != "use_sim_time":
            raise InputError(f"{source}: {name}: unknown parameter{_suggestion(name)}")
        try:
            if value is None:
                raise ValueError('has no value; give one, or "" for none, or remove the line')
            result = DECLARED[name].parse(value) if name in DECLARED else boolean(value)
        except ValueError as error:
            if value == "" and name in UNSET:
                parsed[name] = None
                continue
            raise InputError(f"{source}: {name}: {error}") from None
        parsed[name] = (folder / result).absolute() if isinstance(result, Path) else result
    return parsed


def _suggestion(name: str) -> str:
    if name in SECTIONS:
        return "; it is a section, so put 'key: value' lines under it, with a space after the colon"
    leaf = name.rpartition(".")[2]
    close = get_close_matches(name, DECLARED, n=1, cutoff=0.7)
    close = close or [known for known in DECLARED if known.endswith(f".{leaf}")]
    return f"; did you mean {close[0]}?" if close else ""


def _own_values(path: Path, namespace: str) -> dict[str, object]:
    """Merges our nodes' sections, so that the nodes cannot disagree about the aircraft."""
    shared: dict[str, object] = {}
    per_node: dict[str, object] = {}
    for pattern, values in own_sections(path, read_yaml(path), namespace):
        _flatten(path, values, shared if pattern == EVERY_NODE else per_node)
    return shared | per_node


def _flatten(path: Path, content: object, values: dict[str, object], prefix: str = "") -> None:
    if content is not None and not isinstance(content, dict):
        raise InputError(f"{path}: ros__parameters: expected lines of the form 'key: value'")
    for key, value in (content or {}).items():
        name = prefix + key
        if name not in DECLARED and (isinstance(value, dict) or (name in SECTIONS and not value)):
            _flatten(path, value, values, f"{name}.")
        elif values.setdefault(name, value) != value:
            raise InputError(f"{path}: {name}: is given twice with different values")

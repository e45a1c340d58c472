"""Reads the YAML that users write, OpenCV's dialect included, leaving every scalar as text."""

import re
from pathlib import Path

import yaml

from ..errors import InputError

MAX_BYTES = 200_000
MAX_DEPTH = 16
MAX_VALUES = 20_000


def read_source(path: Path) -> str:
    """The file's text, as YAML that a parser takes."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES // 1000} kB; is this the right file?")
    # Comments in another encoding are harmless; OpenCV's first line is not valid YAML.
    source = re.sub(r"(?m)^ *%YAML:", "#", data.decode("utf-8-sig", "replace"))
    return source.expandtabs(4).replace("\u00a0", " ")


def read_yaml(path: Path) -> dict[str, object]:
    """The file's top-level mapping. A key with nothing after it, or null, holds None."""
    source = read_source(path)
    try:
        content = _Reader().read(source)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: not a text file in UTF-8; save it as one") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of the form 'key: value'")
    return content


class _Reader:
    """Refuses what PyYAML would let through: a repeated key, and endless nesting or aliases."""

    def __init__(self) -> None:
        self._values = 0

    def read(self, source: str) -> object:
        depth = 0
        for event in yaml.parse(source, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            self._check_depth(depth)
        return self._convert(yaml.compose(source, yaml.SafeLoader), 0)

    @staticmethod
    def _check_depth(depth: int) -> None:
        if depth > MAX_DEPTH:
            raise ValueError(f"nested more than {MAX_DEPTH} deep")

    def _convert(self, node: yaml.Node | None, depth: int) -> object:
        self._check_depth(depth)
        self._values += 1
        if self._values > MAX_VALUES:
            raise ValueError(f"holds more than {MAX_VALUES} values")
        if node is None or node.tag.endswith(":null"):
            return None
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, depth + 1) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return node.value
        mapping: dict[str, object] = {}
        for key, item in node.value:
            name, value = str(self._convert(key, depth + 1)), self._convert(item, depth + 1)
            if mapping.setdefault(name, value) != value:
                raise ValueError(f"{name} is given twice (line {key.start_mark.line + 1})")
        return mapping

"""Reads the YAML that users write, OpenCV's dialect included, leaving every scalar as text."""

import re
from pathlib import Path
from typing import NamedTuple

import yaml

from ..errors import InputError

MAX_BYTES = 200_000
MAX_DEPTH = 16
MAX_VALUES = 20_000
# Aliases repeat text, so a small file could stand for gigabytes.
MAX_CHARACTERS = 2 * MAX_BYTES
MAX_KEY_LENGTH = 200


class Repeated(NamedTuple):
    """Replaces the value of a key that is given twice, with different values."""

    line: int


def read_source(path: Path) -> str:
    """The file's text, with what is not standard YAML in OpenCV's files mended."""
    source = re.sub(r"(?m)^ *%YAML:", "#", _read_text(path))
    return source.expandtabs(4).replace("\u00a0", " ")


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES // 1000} kB; is this the right file?")
    # Comments in another encoding are harmless.
    return data.decode("utf-8-sig", "replace")


def read_yaml(path: Path, allow_repeats: bool = False) -> dict[str, object]:
    """The file's top-level mapping. A key with nothing after it, or null, holds None.

    With `allow_repeats`, a repeated key holds `Repeated`, and the caller refuses it if it matters.
    """
    source = read_source(path)
    try:
        content = _Reader(allow_repeats).read(source)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = f"not valid YAML: {error.problem}{_tab_hint(path)}"
        raise InputError(f"{path}, line {line}: {problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: not a text file in UTF-8; save it as one") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of the form 'key: value'")
    return content


def _tab_hint(path: Path) -> str:
    lines = enumerate(_read_text(path).splitlines(), 1)
    number = next((number for number, line in lines if re.match(r" *\t\s*[^\s#]", line)), None)
    return f"; line {number} is indented with a tab, so use spaces there" if number else ""


class _Reader:
    """Refuses what PyYAML accepts: a repeated key, and endless nesting or aliases."""

    def __init__(self, allow_repeats: bool) -> None:
        self._allow_repeats = allow_repeats
        self._values = self._characters = 0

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
            self._characters += len(node.value)
            if self._characters > MAX_CHARACTERS:
                raise ValueError(f"its aliases stand for over {MAX_CHARACTERS // 1000} kB of text")
            return node.value
        mapping: dict[str, object] = {}
        for key, item in node.value:
            name, value = str(self._convert(key, depth + 1)), self._convert(item, depth + 1)
            line = key.start_mark.line + 1
            if len(name) > MAX_KEY_LENGTH or not name.isprintable():
                raise ValueError(f"the key on line {line} is not a name")
            if mapping.setdefault(name, value) != value:
                if not self._allow_repeats:
                    raise ValueError(f"{name} is given twice (line {line})")
                mapping[name] = Repeated(line)
        return mapping

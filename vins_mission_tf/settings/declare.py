"""How a parameter is declared, and how its value is checked and converted."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

Parser = Callable[[object], object]
"""Takes text from a file, or a value from ROS, and raises ValueError with what it expected."""

# Code points that no file name can hold. Python uses DC80 to DCFF for bytes that are not UTF-8.
_LONE_SURROGATES = "[\ud800-\udc7f\udd00-\udfff]"


T = TypeVar("T")


@dataclass(frozen=True)
class Limited(Generic[T]):
    """A parser that can tell the manual which values it allows."""

    parse: Callable[[object], T]
    allowed: str

    def __call__(self, value: object) -> T:
        return self.parse(value)


@dataclass(frozen=True)
class Declaration:
    parse: Parser
    help: str
    example: object = None
    """For the documented file, where the default is None."""

    def allowed(self) -> str:
        """The range or the choices, in Markdown. Empty for names, paths and free text."""
        if isinstance(self.parse, Limited):
            return self.parse.allowed
        return "`true`, `false`" if self.parse is boolean else ""


def parameter(default: object, parse: Parser, help: str, example: object = None) -> Any:
    """A field of a settings section. A default of None means "worked out from the rest"."""
    return field(default=default, metadata={"declaration": Declaration(parse, help, example)})


def describe(value: object) -> str:
    """A user's value, short enough for an error message."""
    shown = "a section" if isinstance(value, dict) else repr(value)
    return shown if len(shown) <= 60 else shown[:57] + "..."


def text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"expected text, got {describe(value)}")
    return value.strip()


def path(value: object) -> Path | None:
    """The loader makes it relative to the parameter file."""
    name = text(value).replace("\\", "/")
    if "\0" in name or re.search(_LONE_SURROGATES, name):
        raise ValueError(f"{describe(value)} cannot be the name of a file")
    try:
        return Path(name).expanduser() if name else None
    except RuntimeError:
        raise ValueError(f"{describe(name)} is in the home of an unknown user") from None


def matching(pattern: str, expected: str) -> Parser:
    def parse(value: object) -> str:
        name = text(value)
        if len(name) > 200 or not re.fullmatch(pattern, name, re.ASCII):
            raise ValueError(f"expected {expected}, got {describe(value)}")
        return name

    return parse


topic_name = matching(r"(/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", 'a ROS topic name, or "" for none')
frame = matching(r"[\w.-][\w./-]*", "a frame name without spaces or a leading slash")


def boolean(value: object) -> bool:
    word = str(value).strip().lower()
    if word in ("true", "yes", "on", "1"):
        return True
    if word in ("false", "no", "off", "0"):
        return False
    raise ValueError(f"expected true or false, got {describe(value)}")


def choice(*options: str) -> Parser:
    def parse(value: object) -> str:
        word = str(value).strip().lower()
        if word not in options:
            raise ValueError(f"expected one of {', '.join(options)}, got {describe(value)}")
        return word

    return Limited(parse, ", ".join(f"`{option}`" for option in options))


def finite(value: object) -> float:
    try:
        result = float(str(value).replace("−", "-"))
    except ValueError:
        result = math.nan
    if not math.isfinite(result):
        raise ValueError(f"expected a number such as 0.25, got {describe(value)}")
    return result


def number(low: float, high: float, unit: str = "") -> Limited[float]:
    allowed = f"{low:.10g} to {high:.10g} {unit}".rstrip()

    def parse(value: object) -> float:
        result = finite(value)
        if not low <= result <= high:
            raise ValueError(f"expected {allowed}, got {result:g}")
        return result

    return Limited(parse, allowed)


def triple(limit: float, unit: str) -> Parser:
    element = number(-limit, limit, unit)

    def parse(value: object) -> tuple[float, ...]:
        if not isinstance(value, list | tuple) or len(value) != 3:
            raise ValueError(f"expected three numbers as [a, b, c], got {describe(value)}")
        return tuple(map(element, value))

    return Limited(parse, f"three of {element.allowed}")


def matrix_entries(value: object) -> list[float]:
    """The numbers of a matrix, row by row, whether it is nested or flat."""
    if not isinstance(value, list | tuple):
        raise ValueError(f"expected a matrix as a list of numbers, got {describe(value)}")
    rows = [row if isinstance(row, list | tuple) else [row] for row in value]
    if len({len(row) for row in rows}) > 1:
        raise ValueError("expected a matrix, got rows of different lengths")
    return [finite(entry) for row in rows for entry in row]

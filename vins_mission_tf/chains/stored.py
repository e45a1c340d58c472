"""Named tuples to and from JSON, for the state that outlives a crash."""

import base64
from enum import Enum
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from ..geometry import Array


def packed(array: Array) -> str:
    return base64.b64encode(array.tobytes()).decode()


def unpacked(text: str, dtype: type = float) -> Array:
    return np.frombuffer(base64.b64decode(text), dtype).copy()


def typed(kind: Any, value: Any) -> Any:
    """JSON has only lists. Raises TypeError or ValueError where `value` is not of that kind."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return None if value is None else typed(parts[0], value)
    if origin is list:
        return [typed(parts[0], item) for item in value]
    if origin is tuple:
        return tuple(typed(*pair) for pair in zip(parts, value, strict=True))
    if issubclass(kind, tuple):
        hints = get_type_hints(kind).values()
        return kind(*(typed(*pair) for pair in zip(hints, value, strict=True)))
    if not issubclass(kind, Enum) and not isinstance(value, (int, kind)):
        raise TypeError(f"expected {kind.__name__}, and got {value!r}")
    return kind(value)

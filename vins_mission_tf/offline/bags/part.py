"""One file of a recording."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

Message = tuple[str, int, bytes]
"""Topic, receipt time and payload."""


@dataclass
class Part:
    """`topics` gives each topic's type. `loss` says what is missing from the file, if anything."""

    topics: dict[str, str]
    start: int
    end: int
    read: Callable[[Collection[str]], Iterator[Message]]
    loss: str = ""


def absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")

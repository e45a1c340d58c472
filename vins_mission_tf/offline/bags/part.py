"""One file of a recording."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

MAX_TIME_NS = 2**31 * 10**9  # a ROS 2 stamp holds its seconds in an int32

Message = tuple[str, int, bytes]
"""Topic, receipt time in nanoseconds, and CDR bytes."""


@dataclass
class Part:
    """`topics` gives each topic's type. `start` and `end` are receipt times in nanoseconds.

    `loss` says what is missing from the file, if anything, and `kept` is the fraction that is
    left, if the file's header tells.
    """

    topics: dict[str, str]
    start: int
    end: int
    read: Callable[[Collection[str]], Iterator[Message]]
    loss: str = ""
    kept: float = 1.0


def full_name(topic: str) -> str:
    """With exactly one leading slash."""
    return "/" + topic.lstrip("/")

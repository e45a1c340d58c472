"""What the tap sends to the writer."""

from typing import NamedTuple

BATCHES_PER_SECOND = 4

Channel = tuple[str, str]
"""A topic and its type."""
Message = tuple[Channel, int, bytes]


class Batch(NamedTuple):
    """A file can begin with any batch, so each has the latched messages from before it."""

    number: int
    latched: list[tuple[Channel, bytes]]
    messages: list[Message]
    flying: bool = False

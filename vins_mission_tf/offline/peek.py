"""What the first messages of a recording tell, before it is played."""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any, TypeVar

from .. import wire
from ..ports import Input
from .bags import Recording

FIRST_MESSAGES = 20

T = TypeVar("T")


def peek(
    recording: Recording,
    topic: str,
    kind: type,
    handle: Callable[[Any, int], None],
    options: Mapping[str, object] | None = None,
    count: int = FIRST_MESSAGES,
) -> Input[Any]:
    """Reads a topic's first messages as `kind`, if its type allows. The result has their counts."""
    port: Input[Any] = Input("", topic, kind, handle, options or {})
    if recording.topics.get(topic) in wire.DECODERS[kind]:
        receive = wire.receiver(port, recording.topics[topic])
        for _, receipt, raw in islice(recording.messages([topic]), count):
            receive(raw, receipt)
    return port


def first_samples(
    recording: Recording, topic: str, kind: type[T], options: Mapping[str, object] | None = None
) -> list[tuple[T, int]]:
    """Each with its receipt time."""
    found: list[tuple[T, int]] = []
    peek(recording, topic, kind, lambda sample, now: found.append((sample, now)), options)
    return found

"""A progress bar over a recording's time, shown only on a terminal."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from ..samples import SECOND

M = TypeVar("M", bound=tuple[str, int, object])


def with_progress(messages: Iterable[M], label: str, start: int, end: int) -> Iterable[M]:
    """Each message is a topic, a time and its content. Times are nanoseconds."""
    return _counted(messages, label, start, end) if sys.stderr.isatty() else messages


def _counted(messages: Iterable[M], label: str, start: int, end: int) -> Iterator[M]:
    from tqdm import tqdm

    with tqdm(desc=label, total=(end - start) // SECOND or None, unit="s", leave=False) as bar:
        for index, message in enumerate(messages):
            if not index % 1024:
                bar.update(max((message[1] - start) // SECOND - bar.n, 0))
            yield message

"""Cuts a recording into episodes. A frame holds the newest of everything, by receipt time."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...chains.tf_tree import MAX_AGE_NS
from ...samples import SECOND
from ...vr_samples import Episode

ACTION, STATE, IMAGES = "action", "observation.state", "observation.images"
Frames = dict[tuple[str, str], Any]
"""By feature and name, a row for each frame. A camera's rows count its messages."""


class Session:
    """`needed` is what every episode must have, besides whatever was ever added."""

    def __init__(self, needed: list[tuple[str, str]]) -> None:
        self.marks: list[tuple[int, Episode]] = []
        self.times = defaultdict(lambda: array("q"), {key: array("q") for key in needed})
        self._rows: dict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))

    def add(self, key: tuple[str, str], now: int, row: Sequence[float]) -> None:
        times, rows = self.times[key], self._rows[key]
        if times and (now < times[-1] or len(row) * len(times) != len(rows)):
            raise ValueError("it is out of order, or of another length")
        times.append(now)
        rows.extend(row)

    def episodes(self) -> Iterator[tuple[int, int, Episode]]:
        """Each one's start, its end, and how it ended."""
        edge = 0, Episode(0, "none")
        for (start, first), (end, last) in pairwise([edge, *self.marks, edge]):
            if first.state == "started" != last.state and first.number == last.number:
                yield start, end, last
            elif first.state == "started":
                yield start, start, first._replace(problem="it was neither kept nor discarded")
            elif last.state == "kept":
                yield end, end, last._replace(problem="its start was not recorded")

    def frames(self, start: int, end: int, fps: int) -> Frames | str:
        """Or why there are none."""
        times = start + np.arange(max(end - start, 0) * fps // SECOND + 1) * SECOND // fps
        frames: Frames = {}
        for key in sorted(self.times, key=lambda key: (key[0] == ACTION, key[1])):
            (feature, name), receipts = key, np.asarray(self.times[key])
            if (newest := np.searchsorted(receipts, times, "right") - 1)[0] < 0:
                return f"{name} is missing at its start"
            rows = frames[key] = np.reshape(self._rows[key], (len(receipts), -1))[newest]
            if not np.isfinite(rows).all():
                return f"{name} is NaN or infinite"
            if feature != ACTION and (times - receipts[newest]).max() > MAX_AGE_NS:
                return f"{name} is silent for over {MAX_AGE_NS / SECOND} s"
            tool = STATE, name.replace("target", "end_effector")
            if feature == ACTION and tool in frames:
                # Since a target from before the episode, something else may have moved the arm.
                resting = receipts[newest] < max(start - MAX_AGE_NS, 1)
                rows[resting] = frames[tool][resting]
        return frames

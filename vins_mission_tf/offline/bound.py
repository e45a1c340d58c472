"""The stated bound over a whole recording: the gentlest runaway that would have been seen."""

from collections import Counter
from typing import Any, TypeVar

import numpy as np

from ..chains.alignment import AlignmentChain
from ..chains.chain import Every
from ..chains.mission.assessment import SETTLING
from ..chains.mission.state import State
from ..chains.verdict import HORIZON_S, Bound, Limit
from ..samples import NEVER, SECOND

# Figures are for the worst tenth of the time, so that one bad moment does not decide.
WORST_PERCENTILE = 90

T = TypeVar("T", float, Limit)


def worst(counts: Counter[T]) -> T:
    """Round the values that are counted, or their number grows with the recording."""
    values = sorted(counts)
    seen = np.cumsum([counts[value] for value in values])
    return values[int(np.searchsorted(seen, seen[-1] * WORST_PERCENTILE / 100))]


class BoundWatch:
    def __init__(self, chain: AlignmentChain) -> None:
        self._chain, self._timer = chain, Every(SECOND // 4)
        self._limits: tuple[Counter[Limit], Counter[Limit]] = Counter(), Counter()
        self._held_at = NEVER

    def tick(self, now: int) -> None:
        """The seconds after an outage are left out, since they say nothing about the IMU's link."""
        if self._chain.state is not State.READY:
            self._held_at = now
        settled = now - self._held_at > SETTLING
        if settled and self._timer.due(now) and (bound := self._chain.bound()):
            for counts, (acceleration, witness) in zip(self._limits, bound, strict=True):
                counts[Limit(round(acceleration, 2), witness)] += 1

    def bound(self) -> Bound | None:
        """None if the estimator never had time to settle."""
        return Bound(*map(worst, self._limits)) if self._limits[0] else None


def bound_fields(bound: Bound | None) -> dict[str, Any] | None:
    """For `summary.json` and `check --json`."""
    if bound is None:
        return None
    limits = bound._asdict().items()
    return {way: {**limit._asdict(), "distance": round(limit.distance, 1)} for way, limit in limits}


def describe_bound(fields: dict[str, Any]) -> str:
    ways = (
        "{distance:g} m {way} ({acceleration:g} m/s², set by {witness})".format(way=word, **limit)
        for word, limit in zip(("sideways", "vertically"), fields.values(), strict=True)
    )
    return f"in {HORIZON_S:g} s, an unseen runaway could add {' and '.join(ways)}"

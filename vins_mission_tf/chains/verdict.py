"""What the estimator says of the odometry, for the status, the checklist and the reports."""

from collections.abc import Mapping
from typing import NamedTuple

from ..geometry import Vector

# The time over which the status states what an unseen fault can add.
HORIZON_S = 10.0


class Limit(NamedTuple):
    """The gentlest runaway, in m/s², that would be seen now, and who would see it."""

    acceleration: float
    witness: str

    @property
    def distance(self) -> float:
        """The metres that a gentler one can add within `HORIZON_S`."""
        return self.acceleration * HORIZON_S**2 / 2


class Bound(NamedTuple):
    sideways: Limit
    vertical: Limit


class Verdict(NamedTuple):
    """`reason` says why there is no pose. `warnings` are the witnesses', by name."""

    ready: bool
    reason: str
    bound: Bound | None
    warnings: Mapping[str, str]


class Evidence(NamedTuple):
    """The newest pose in M, where the coast has the aircraft, and each witness's test ratio."""

    stamp: int
    p_odometry: Vector
    p_coast: Vector
    ratios: Mapping[str, float]

"""The gentlest runaway that would be seen within the horizon, and by whom."""

import numpy as np

from ...geometry import Array
from ...samples import SECOND
from ..verdict import HORIZON_S, Bound, Limit
from .bank import FilterBank
from .filter import Filter
from .jury import Jury
from .kalman import POSITION
from .model import GATE, MAX_TESTED_AGE
from .witnesses.statement import Quantity

# One sigma more than the gate, since noise may hide that much of a fault.
MARGIN = (GATE + 1) / GATE
# A coast that has only just begun sees nothing.
_LEAST_AGE_S = 0.1


def imu_bound(bank: FilterBank) -> Bound:
    """A coast that begins now will be as sharp at each age as the present ones are."""
    sideways, vertical = [], []
    for filter in bank.filters:
        squared = GATE**2 * filter.kalman.variances[:, POSITION] + bank.floors[POSITION]
        added = np.minimum(_ages_s(filter, 0), MAX_TESTED_AGE / SECOND) ** 2 / 2
        x, y, z = (MARGIN * np.sqrt(squared) / added[:, None]).min(axis=0).tolist()
        name = "the IMU" if filter.predictor else "no IMU"
        sideways.append(Limit(max(x, y), name))
        vertical.append(Limit(z, name))
    return Bound(min(sideways), min(vertical))


def bound(bank: FilterBank, jury: Jury) -> Bound:
    limits = dict(zip(Quantity, imu_bound(bank), strict=True))
    for witness, testimony in jury.testimonies.items() if jury.filter else ():
        assert jury.filter
        quantity = witness.quantity
        _, imu = jury.leanings[quantity].voices(jury.filter)
        convicting = np.minimum(testimony.utmost, np.maximum(testimony.firm, imu.limit / 2))
        sizes = MARGIN * convicting / quantity.added_by_runaway(_ages_s(jury.filter, witness.lag))
        limits[quantity] = min(limits[quantity], Limit(float(sizes.min()), witness.name))
    return Bound(*limits.values())


def _ages_s(filter: Filter, lag: int) -> Array:
    """Of each coast. An older one than the horizon is taken to have had no more time than that."""
    ages_s = np.minimum((filter.stamp - np.array(filter.kalman.starts)) / SECOND, HORIZON_S)
    ages_s[0] = 0.0
    return np.maximum(ages_s - lag / SECOND, _LEAST_AGE_S)

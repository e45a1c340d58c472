"""What a witness's testimony comes to, beside what the IMU and the other witnesses have seen."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from ...geometry import Array
from .leaning import Voice
from .witnesses.statement import Quantity
from .witnesses.witness import Testimony

# A coast that began after a fault has learnt it. So it may deny a change only if it spans this
# share of the whole. A runaway adds most of its height late.
SPANS = {Quantity.SIDEWAYS_VELOCITY: 0.8, Quantity.HEIGHT: 0.9}

# Voices convict when the shares of their own limits add up to this. On real, healthy flights an
# IMU's alone reaches 1.2.
CONVINCING = 1.5

Mask = NDArray[np.bool_]


class Ruling(Enum):
    AGREES = auto()
    WARNS = auto()
    OUTVOTED = auto()
    CONVICTS = auto()


def rule(
    quantity: Quantity,
    testimony: Testimony,
    imu: tuple[Voice, Voice],
    others: Sequence[Voice],
    unseen: Mask,
) -> tuple[Ruling, int]:
    """Also gives the coast that it rests on. `unseen` marks those that span a hole in the IMUs."""
    size = abs(testimony.fault)
    accuses = size > testimony.usual
    peak = int((size / testimony.usual).argmax())
    spanning = size > SPANS[quantity] * size[peak]
    if any((_denies(testimony, voice) & spanning).any() for voice in (imu[0], *others)):
        return Ruling.OUTVOTED if accuses.any() else Ruling.AGREES, peak
    guilty = (size > testimony.utmost) | ((size > testimony.in_a_hole) & unseen)
    # Of the coasts that span the change, the sharpest knows best. An older one may lean by chance.
    sharpest = int(np.where(spanning & np.isfinite(testimony.usual), imu[1].limit, np.inf).argmin())
    if any(_along(testimony, voice)[sharpest] > size[sharpest] / 2 for voice in imu):
        guilty |= _sides(testimony, imu[0]) | _sides(testimony, imu[1])
    for voice in others:
        guilty |= _sides(testimony, voice)
    if guilty.any():
        return Ruling.CONVICTS, int((size * guilty).argmax())
    return Ruling.WARNS if accuses.any() else Ruling.AGREES, int((size * accuses).argmax())


def convinces(imu: Voice, others: Iterable[Voice]) -> Mask:
    """Where an IMU is sure of a runaway, and each voice that could has seen over half of it."""
    size = abs(imu.fault)
    sure = size > CONVINCING * imu.limit
    for voice in others if sure.any() else ():
        sure &= (_along(imu, voice) > size / 2) | np.isinf(voice.limit)
    return np.asarray(sure)


def _along(claim: Testimony | Voice, voice: Voice) -> Array:
    return np.asarray((voice.fault * np.exp(-1j * np.angle(claim.fault))).real)


def _sides(testimony: Testimony, voice: Voice) -> Mask:
    """Each must be beyond half of its own limit, and the two together beyond one and a half."""
    size, along = abs(testimony.fault), _along(testimony, voice)
    ratios = np.array((size / testimony.firm, along / voice.limit))
    return np.asarray(
        (ratios > 1 / 2).all(axis=0) & (ratios.sum(axis=0) > CONVINCING) & (along > size / 2)
    )


def _denies(testimony: Testimony, voice: Voice) -> Mask:
    """It has seen under half of the fault, and falls short by its whole limit."""
    size = abs(testimony.fault) * np.isfinite(testimony.usual)
    return np.asarray(
        (_along(testimony, voice) < np.minimum(size / 2, size - voice.limit)) & (size > 0)
    )

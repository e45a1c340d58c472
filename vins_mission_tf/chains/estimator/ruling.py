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
# One of an IMU's many coasts often leans by half of its limit, and seldom by this share.
BEYOND_CHANCE = 0.7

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
    spanning = (size > SPANS[quantity] * size[peak]) & np.isfinite(testimony.usual)
    doubt = Ruling.WARNS if accuses.any() else Ruling.AGREES
    if any((_denies(testimony, voice) & spanning).any() for voice in (imu[0], *others)):
        # The coast that denies it may have learnt a runaway that another one has seen.
        disputed = (_backs(testimony, imu[1], 1 / 2) & spanning).any()
        return Ruling.OUTVOTED if accuses.any() and not disputed else doubt, peak
    guilty = (size > testimony.utmost) | ((size > testimony.in_a_hole) & unseen)
    # Of the coasts that span the change, the sharpest knows best. An older one may lean by chance.
    sharpest = int(np.where(spanning, imu[1].limit, np.inf).argmin())
    seen = max(_along(testimony, voice)[sharpest] for voice in imu)
    for voice in imu if seen > size[sharpest] / 2 else ():
        guilty |= _sides(testimony, voice, BEYOND_CHANCE)
    # A gust and multipath may agree by chance too.
    for voice in others if size[sharpest] - seen < BEYOND_CHANCE * imu[1].limit[sharpest] else ():
        guilty |= _sides(testimony, voice, 1 / 2)
    if guilty.any():
        return Ruling.CONVICTS, int((size * guilty).argmax())
    return doubt, int((size * accuses).argmax())


def convinces(imu: Voice, others: Iterable[Voice]) -> Mask:
    """Where an IMU is sure of a runaway, and no voice that is sharp enough has missed it."""
    size = abs(imu.fault)
    sure = size > CONVINCING * imu.limit
    for voice in others if sure.any() else ():
        # In any direction, since GNSS does not know north before the aircraft has travelled.
        sure &= abs(voice.fault) > np.minimum(size / 2, size - voice.limit / 2)
    return np.asarray(sure)


def _along(testimony: Testimony, voice: Voice) -> Array:
    return np.asarray((voice.fault * np.exp(-1j * np.angle(testimony.fault))).real)


def _backs(testimony: Testimony, voice: Voice, share: float) -> Mask:
    """It has seen over half of the fault, and over this share of its own limit."""
    least = np.maximum(abs(testimony.fault) / 2, share * voice.limit)
    return np.asarray(_along(testimony, voice) > least)


def _sides(testimony: Testimony, voice: Voice, share: float) -> Mask:
    """It backs a witness that is beyond half of its own limit, and together they convince."""
    own, other = abs(testimony.fault) / testimony.firm, _along(testimony, voice) / voice.limit
    return np.asarray(_backs(testimony, voice, share) & (own > 1 / 2) & (own + other > CONVINCING))


def _denies(testimony: Testimony, voice: Voice) -> Mask:
    """It has seen under half of the fault, and falls short by its whole limit."""
    size = abs(testimony.fault) * np.isfinite(testimony.usual)
    return np.asarray(
        (_along(testimony, voice) < np.minimum(size / 2, size - voice.limit)) & (size > 0)
    )

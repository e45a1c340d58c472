"""Reads the robot's TF messages, for the Pico chain's targets."""

from math import hypot
from struct import Struct

from ..samples import SECOND
from ..vr_samples import TfLink, TfLinks
from .cdr import MAX_MAGNITUDE, QUATERNION_NORM_TOLERANCE, align, check_encapsulation, read_frame

_UINT32 = Struct("<I")
_STAMP = Struct("<iI")
_ROW = Struct("<7d")


def tf_message(raw: bytes) -> TfLinks:
    """As in tf2, an invalid transform is left out, and the rest of its message is kept."""
    check_encapsulation(raw)
    (count,) = _UINT32.unpack_from(raw, 4)
    links, offset = [], 8
    for _ in range(count):
        seconds, nanoseconds = _STAMP.unpack_from(raw, offset)
        parent, offset = read_frame(raw, offset + _STAMP.size)
        child, offset = read_frame(raw, offset)
        offset = align(offset, 8)
        row = _ROW.unpack_from(raw, offset)
        offset += _ROW.size
        if hypot(*row) < MAX_MAGNITUDE and abs(hypot(*row[3:]) - 1) < QUATERNION_NORM_TOLERANCE:
            links.append(TfLink(seconds * SECOND + nanoseconds, parent, child, row))
    return TfLinks(links)

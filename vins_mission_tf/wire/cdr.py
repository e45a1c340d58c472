"""Little-endian CDR, as ROS 2 sends it.

A message opens with four bytes of encapsulation. Each field after them is aligned to its own
size, counted from the end of those four, so offsets depend on the length of the frame names.
"""

from struct import Struct, calcsize, pack

from ..errors import MessageError
from ..geometry import Rotation
from ..samples import SECOND

ENCAPSULATION = b"\x00\x01\x00\x00"
MAX_MAGNITUDE = 1e9
QUATERNION_NORM_TOLERANCE = 0.1

_HEADER = Struct("<HxxiII")
_FRAME_AT = 12  # after the encapsulation and the stamp
_LITTLE_ENDIAN = 0x0100
_LENGTH = Struct("<I")


def align(offset: int, size: int) -> int:
    """The first place at or after `offset` for a field of `size` bytes."""
    return offset + (4 - offset) % size


def check_encapsulation(raw: bytes) -> None:
    if raw[:2] != ENCAPSULATION[:2]:
        raise MessageError("not little-endian CDR")


def read_header(raw: bytes) -> tuple[int, int]:
    """A leading `std_msgs/Header`'s stamp, and the offset at which it ends."""
    encapsulation, seconds, nanoseconds, length = _HEADER.unpack_from(raw)
    if encapsulation != _LITTLE_ENDIAN:
        raise MessageError("not little-endian CDR")
    return seconds * SECOND + nanoseconds, _HEADER.size + length


def skip_string(raw: bytes, offset: int) -> int:
    offset = align(offset, 4)
    length: int = _LENGTH.unpack_from(raw, offset)[0]
    return offset + 4 + length


def read_string(raw: bytes, offset: int) -> tuple[str, int]:
    """The text, and the offset at which it ends."""
    end = skip_string(raw, offset)
    return raw[align(offset, 4) + _LENGTH.size : end - 1].decode(errors="replace"), end


def read_frame(raw: bytes, offset: int = _FRAME_AT) -> tuple[str, int]:
    """By default the header's. As in tf2, a leading slash is not part of the name."""
    name, end = read_string(raw, offset)
    return name.removeprefix("/"), end


def check_finite(length: float) -> None:
    """Takes the `hypot` of the values to be checked, which one NaN or infinity spoils."""
    if not length < MAX_MAGNITUDE:
        raise MessageError("NaN or infinity")


def unit_rotation(x: float, y: float, z: float, w: float) -> Rotation:
    squared = x * x + y * y + z * z + w * w
    if not abs(squared - 1.0) <= 2 * QUATERNION_NORM_TOLERANCE:
        check_finite(squared)
        raise MessageError("quaternion is not of unit length" if squared else "zero quaternion")
    return Rotation.from_xyzw(x, y, z, w)


def strings_before_doubles(offset: int, *texts: str) -> bytes:
    """Strings written at `offset`, padded so that a double can follow."""
    writer = Writer(bytes(offset))
    for text in texts:
        writer.string(text)
    return writer.put("0d").bytes()[offset:]


class Writer:
    """Builds a message field by field; too slow for the hot path, which packs one Struct."""

    def __init__(self, start: bytes = ENCAPSULATION) -> None:
        self._data = bytearray(start)

    def put(self, layout: str, *values: object) -> "Writer":
        """Values of one `struct` type, such as "3d"."""
        end = len(self._data)
        self._data += bytes(align(end, calcsize(layout[-1])) - end) + pack("<" + layout, *values)
        return self

    def string(self, text: str) -> "Writer":
        data = text.encode(errors="replace")
        self.put("I", len(data) + 1)
        self._data += data + b"\x00"
        return self

    def header(self, stamp: int, frame: str) -> "Writer":
        return self.put("iI", *divmod(stamp, SECOND)).string(frame)

    def bytes(self) -> bytes:
        return bytes(self._data)

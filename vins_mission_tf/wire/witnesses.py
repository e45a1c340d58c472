"""The barometer, the GNSS receiver and the landed flag, from bytes."""

from math import hypot, sqrt
from struct import Struct

from ..errors import MessageError
from ..geometry.conventions import swap_enu_ned
from ..samples import Fix, GroundSpeed, Landed, Pressure
from .cdr import align, check_encapsulation, check_finite, read_header
from .decode import Decoders, px4_stamp

_DOUBLE, _VELOCITY = Struct("<d"), Struct("<2d")
_NAV_SAT_FIX = Struct("<3d9dB")
# Stamp, latitude, longitude, kind of fix, horizontal accuracy, and the velocity in NED.
_SENSOR_GPS = Struct("<4xQ16x2d24xB3xf32x3f")
_SENSOR_GPS_1_14 = Struct("<4xQ12x2i16xB3xf32x3f")
_SENSOR_GPS_BYTES = 159  # since 1.15; that of 1.14 is shorter
_FIX_3D = 3
_ON_GROUND, _UNKNOWN = 1, 0
_LANDED_AT = 15


def pressure(raw: bytes) -> Pressure:
    stamp, end = read_header(raw)
    (value,) = _DOUBLE.unpack_from(raw, align(end, 8))
    check_finite(abs(value))
    if value <= 0:
        raise MessageError("pressure is not positive")
    return Pressure(stamp, value)


def nav_sat_fix(raw: bytes) -> Fix:
    stamp, end = read_header(raw)
    at = align(align(end + 1, 2) + 2, 8)
    latitude, longitude, _, variance, *_ = _NAV_SAT_FIX.unpack_from(raw, at)
    if raw[end] > 127:
        return Fix(stamp, None)
    check_finite(hypot(latitude, longitude))
    return Fix(stamp, (latitude, longitude), sqrt(variance) if variance > 0 else 0.0)


def px4_fix(raw: bytes) -> Fix:
    check_encapsulation(raw)
    old = len(raw) < _SENSOR_GPS_BYTES
    layout, degrees = (_SENSOR_GPS_1_14, 1e-7) if old else (_SENSOR_GPS, 1.0)
    stamp, latitude, longitude, kind, accuracy, north, east, down = layout.unpack_from(raw)
    if kind < _FIX_3D:
        return Fix(px4_stamp(stamp), None)
    check_finite(hypot(latitude * degrees, longitude * degrees, north, east, down))
    place = latitude * degrees, longitude * degrees
    return Fix(px4_stamp(stamp), place, accuracy, swap_enu_ned((north, east, down))[:2])


def ground_speed(raw: bytes) -> GroundSpeed:
    """MAVROS makes it from speed and course, so it has no vertical part."""
    stamp, end = read_header(raw)
    east, north = _VELOCITY.unpack_from(raw, align(end, 8))
    check_finite(hypot(east, north))
    return GroundSpeed(stamp, (east, north))


def mavros_landed(raw: bytes) -> Landed:
    state = raw[read_header(raw)[1] + 1]
    return Landed(None if state == _UNKNOWN else state == _ON_GROUND)


def px4_landed(raw: bytes) -> Landed:
    return Landed(bool(raw[_LANDED_AT]))


DECODERS: Decoders = {
    Pressure: {"sensor_msgs/msg/FluidPressure": pressure},
    Fix: {"sensor_msgs/msg/NavSatFix": nav_sat_fix, "px4_msgs/msg/SensorGps": px4_fix},
    GroundSpeed: {"geometry_msgs/msg/TwistStamped": ground_speed},
    Landed: {
        "std_msgs/msg/Bool": lambda raw: Landed(bool(raw[4])),
        "mavros_msgs/msg/ExtendedState": mavros_landed,
        "px4_msgs/msg/VehicleLandDetected": px4_landed,
    },
}

"""The witnesses' decoders, against bytes that rosbags makes and PX4's known offsets."""

import math
import struct

import numpy as np
import pytest

from vins_mission_tf import wire
from vins_mission_tf.ports import Input
from vins_mission_tf.samples import Fix, GroundSpeed, Landed, Pressure

STAMP = 1_700_000_000_250_000_000
# The name's length decides the padding before the first number.
FRAMES = pytest.mark.parametrize("frame", ["x" * length for length in range(8)])
# Its length, the type and offset of the place, and the offsets of fix_type, eph and the velocity.
SENSOR_GPS = {
    "1.14": (141, "<2i", 20, 44, 48, 84),
    "1.15": (159, "<2d", 24, 64, 68, 104),
    "1.17": (175, "<2d", 24, 64, 68, 104),
}


def message(msgtype, frame="gps", **fields):
    from support.rosbags_messages import RosbagsMessages

    make, serialise = RosbagsMessages().make, RosbagsMessages().serialise
    stamp = make("builtin_interfaces/msg/Time", sec=1_700_000_000, nanosec=250_000_000)
    header = make("std_msgs/msg/Header", stamp=stamp, frame_id=frame)
    fields = {name: value(make) if callable(value) else value for name, value in fields.items()}
    return msgtype, serialise(make(msgtype, header=header, **fields))


def pressure(value=101_325.0, frame="baro"):
    return message("sensor_msgs/msg/FluidPressure", frame, fluid_pressure=value, variance=4.0)


def nav_sat_fix(status=0, latitude=-33.86, variance=2.25, frame="gps"):
    return message(
        "sensor_msgs/msg/NavSatFix",
        frame,
        status=lambda make: make("sensor_msgs/msg/NavSatStatus", status=status, service=15),
        latitude=latitude,
        longitude=151.21,
        altitude=58.0,
        position_covariance=np.diag([variance, variance, 9.0]).ravel(),
        position_covariance_type=1,
    )


def ground_speed(east=1.5, frame="map"):
    def twist(make):
        linear = make("geometry_msgs/msg/Vector3", x=east, y=-2.5, z=7.0)
        return make("geometry_msgs/msg/Twist", linear=linear)

    return message("geometry_msgs/msg/TwistStamped", frame, twist=twist)


def sensor_gps(version, fix_type=3, north=1.0):
    length, kind, place_at, fix_at, eph_at, velocity_at = SENSOR_GPS[version]
    body = bytearray(b"\x55" * length)
    place = (-338_600_000, 1_512_100_000) if version == "1.14" else (-33.86, 151.21)
    struct.pack_into("<Q", body, 0, STAMP // 1000)
    struct.pack_into(kind, body, place_at, *place)
    struct.pack_into("<f", body, eph_at, 0.75)
    struct.pack_into("<3f", body, velocity_at, north, 2.0, 3.0)
    body[fix_at] = fix_type
    return "px4_msgs/msg/SensorGps", b"\0\1\0\0" + body


def defined(msgtype, definition, **fields):
    """A message of a package that rosbags does not know."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(definition, msgtype))
    return msgtype, bytes(store.serialize_cdr(store.types[msgtype](**fields), msgtype))


def extended_state(landed_state, frame=""):
    definition = "int32 sec\nuint32 nanosec\nstring frame_id\nuint8 vtol_state\nuint8 landed_state"
    fields = {"sec": 1, "nanosec": 2, "frame_id": frame, "vtol_state": 1}
    return defined("mavros_msgs/msg/ExtendedState", definition, landed_state=landed_state, **fields)


def land_detected(landed):
    flags = ("freefall", "ground_contact", "maybe_landed", "landed", "in_ground_effect")
    definition = "uint64 timestamp\n" + "".join(f"bool {flag}\n" for flag in flags)
    values = dict.fromkeys(flags, not landed) | {"landed": landed}
    return defined("px4_msgs/msg/VehicleLandDetected", definition, timestamp=1, **values)


def read(kind, msgtype, raw):
    """The sample, or why it was dropped."""
    samples = []
    port = Input("name", "topic", kind, lambda sample, _: samples.append(sample))
    wire.receiver(port, msgtype)(raw, STAMP)
    return samples[0] if samples else port.trouble


@FRAMES
def test_standard_messages(frame):
    assert read(Pressure, *pressure(frame=frame)) == (STAMP, 101_325.0)
    assert read(Fix, *nav_sat_fix(frame=frame)) == (STAMP, (-33.86, 151.21), 1.5, None)
    assert read(GroundSpeed, *ground_speed(frame=frame)) == (STAMP, (1.5, -2.5))


@pytest.mark.parametrize(("status", "has_fix"), [(-2, False), (-1, False), (0, True), (2, True)])
def test_a_negative_status_is_no_fix(status, has_fix):
    latitude = -33.86 if has_fix else math.nan
    assert (read(Fix, *nav_sat_fix(status, latitude)).place is not None) == has_fix


@pytest.mark.parametrize("variance", [0.0, -1.0, math.nan])
def test_a_fix_of_unknown_accuracy_is_kept(variance):
    assert read(Fix, *nav_sat_fix(variance=variance)) == (STAMP, (-33.86, 151.21), 0.0, None)


@pytest.mark.parametrize("version", SENSOR_GPS)
def test_px4s_fix_has_its_velocity_east_and_north(version):
    for fix_type in (3, 6):
        fix = read(Fix, *sensor_gps(version, fix_type))
        assert fix == (STAMP, pytest.approx((-33.86, 151.21), abs=1e-9), 0.75, (2.0, 1.0))
    for fix_type in (0, 2):
        assert read(Fix, *sensor_gps(version, fix_type, math.nan)) == Fix(STAMP, None)


@pytest.mark.parametrize("frame", ["", "base_link"])
def test_only_on_the_ground_is_landed(frame):
    """MAVLink's states are: undefined, on the ground, in the air, taking off, and landing."""
    flags = [read(Landed, *extended_state(state, frame)).landed for state in range(5)]
    assert flags == [None, True, False, False, False]


@pytest.mark.parametrize("landed", [True, False])
def test_landed_flags(landed):
    assert read(Landed, *land_detected(landed)) == Landed(landed)
    assert read(Landed, *defined("std_msgs/msg/Bool", "bool data", data=landed)) == Landed(landed)


def test_values_that_cannot_be_true_are_dropped():
    for value in (0.0, -5.0):
        assert read(Pressure, *pressure(value)) == "pressure is not positive"
    for bad in (math.nan, math.inf):
        reasons = [
            read(Pressure, *pressure(bad)),
            read(Fix, *nav_sat_fix(latitude=bad)),
            read(GroundSpeed, *ground_speed(bad)),
            *(read(Fix, *sensor_gps(version, north=bad)) for version in SENSOR_GPS),
        ]
        assert all("NaN" in reason or "finite" in reason for reason in reasons), reasons


def test_messages_that_are_cut_short_or_big_endian_are_dropped():
    for kind, (msgtype, raw) in [
        (Pressure, pressure()),
        (Fix, nav_sat_fix()),
        (Fix, sensor_gps("1.14")),
        (Fix, sensor_gps("1.15")),
        (GroundSpeed, ground_speed()),
        (Landed, extended_state(1)),
    ]:
        assert read(kind, msgtype, raw[: len(raw) // 2]) == "message is cut short", msgtype
        assert "endian" in read(kind, msgtype, b"\0\0" + raw[2:]), msgtype
    msgtype, raw = land_detected(True)
    assert read(Landed, msgtype, raw[:15]) == "message is cut short"

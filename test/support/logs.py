"""A simulated flight as the log that an autopilot would write. SciPy turns it into NED and FRD."""

import struct
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation as Scipy

from vins_mission_tf.offline.simulation import Flight, streams
from vins_mission_tf.offline.simulation.sensors import EPOCH, FLIGHT_IMU

BOOT_S, ARMED_S, DELAY_S = 100.0, 2.0, 0.06
TO_NED, TO_FRD = (
    Scipy.from_rotvec(np.pi * np.array([1, 1, 0]) / 2**0.5),
    Scipy.from_rotvec([np.pi, 0, 0]),
)


@dataclass(frozen=True)
class Logged:
    """Rows begin with the seconds since the log's start. Poses are x, y, z and a quaternion."""

    imu: np.ndarray
    estimate: np.ndarray
    vision: np.ndarray
    fused: bool = True
    test_ratio: float = 0.1
    text: str = "ready"
    parameters: dict = field(default_factory=dict)

    def but(self, **changes):
        return replace(self, **changes)

    def repeated(self, times):
        length = self.imu[-1, 0] + 0.01

        def tiled(rows):
            result = np.tile(rows, (times, 1))
            result[:, 0] += np.repeat(np.arange(times) * length, len(rows))
            return result

        return self.but(
            imu=tiled(self.imu), estimate=tiled(self.estimate), vision=tiled(self.vision)
        )


@cache
def flown(duration=16):
    """The vision is stamped on arrival, `DELAY_S` after its moment."""
    flight = Flight(2, duration, imu_rate=100)
    samples = streams(flight, [FLIGHT_IMU])[FLIGHT_IMU]
    imu = np.array([((s.stamp - EPOCH) / 1e9, *s.rate, *s.force) for _, s in samples])
    imu[:, 1:] *= (1, -1, -1) * 2

    def poses(times, late=0.0):
        p, q = map(np.array, zip(*(flight.pose(t - late) for t in times), strict=True))
        q = (TO_NED * Scipy.from_quat(q) * TO_FRD).as_quat()
        v = TO_NED.apply([flight.velocity(t - late) for t in times])
        return np.column_stack([times, TO_NED.apply(p), q, v])

    times = np.arange(0.01, duration, 0.05)
    estimate, vision = poses(times), poses(times + 0.002, DELAY_S)
    for rows in (estimate, vision):
        rows[:, 1:4] += np.random.default_rng(0).normal(0, 0.001, (len(rows), 3))
    return Logged(imu, estimate, vision)


def _micros(rows):
    return np.rint((rows[:, 0] + BOOT_S) * 1e6)


def _records(head, types, columns):
    """The bytes of each row, with its time in the first column."""
    rows = np.zeros(len(columns[0]), [("", f"V{len(head)}"), *(("", kind) for kind in types)])
    for name, column in zip(rows.dtype.names, [np.void(head), *columns], strict=True):
        rows[name] = column
    return list(
        zip(np.asarray(columns[0]).tolist(), rows.view(f"V{rows.itemsize}").tolist(), strict=True)
    )


def _in_order(records):
    return b"".join(raw for _, raw in sorted(records, key=lambda record: record[0]))


ARDUPILOT = {"VISO_TYPE": 1, "VISO_DELAY_MS": 60, "LOG_DISARMED": 1, "GPS1_TYPE": 0}
ARDUPILOT |= {f"EK3_SRC1_{name}": 6 for name in ("POSXY", "POSZ", "YAW", "VELXY", "VELZ")}
LETTERS = {"Q": "<u8", "I": "<u4", "B": "u1", "b": "i1", "f": "<f4", "N": "S16", "Z": "S64"}


def write_bin(path, log):
    """With the names of Copter 4.7's messages and columns, less those that we do not read."""
    formats, records = [], []

    def add(name, letters, names, *columns):
        kind, types = len(formats) + 1, [LETTERS[letter] for letter in letters]
        size = 3 + sum(np.dtype(each).itemsize for each in types)
        texts = (text.encode() for text in (name, letters, names))
        formats.append(struct.pack("<3sBB4s16s64s", b"\xa3\x95\x80", kind, size, *texts))
        records.extend(_records(b"\xa3\x95" + bytes([kind]), types, columns))

    def angles(rows):
        return Scipy.from_quat(rows[:, 4:8]).as_euler("xyz", degrees=True).T

    parameters, t, seen = ARDUPILOT | log.parameters, _micros(log.estimate), _micros(log.vision)
    add(
        "PARM",
        "QNf",
        "TimeUS,Name,Value",
        [0] * len(parameters),
        list(parameters),
        list(parameters.values()),
    )
    add("MSG", "QZ", "TimeUS,Message", t[:1], log.text.encode())
    add("EV", "QB", "TimeUS,Id", [(BOOT_S + ARMED_S) * 1e6, t[-2]], [10, 11])
    add(
        "IMU",
        "QBffffff",
        "TimeUS,I,GyrX,GyrY,GyrZ,AccX,AccY,AccZ",
        _micros(log.imu),
        0,
        *log.imu[:, 1:].T,
    )
    add("ATT", "Qfff", "TimeUS,Roll,Pitch,Yaw", t, *angles(log.estimate))
    add(
        "XKF1",
        "QBffffff",
        "TimeUS,C,PN,PE,PD,VN,VE,VD",
        t,
        0,
        *log.estimate[:, [1, 2, 3, 8, 9, 10]].T,
    )
    add("XKF3", "QBff", "TimeUS,C,IPN,IPE", t, 0, log.test_ratio, 0)
    add(
        "XKF4",
        "QBfBIb",
        "TimeUS,C,SP,TS,SS,PI",
        t,
        0,
        log.test_ratio**0.5,
        0,
        0 if log.fused else 128,
        0,
    )
    if len(seen):
        add(
            "VISP",
            "QIfffffff",
            "TimeUS,CTimeMS,PX,PY,PZ,R,P,Y,PErr",
            seen,
            seen / 1e3,
            *log.vision[:, 1:4].T,
            *angles(log.vision),
            0.2,
        )
    path.write_bytes(b"".join(formats) + _in_order(records))
    return path


PX4 = {"EKF2_EV_CTRL": 11, "EKF2_GPS_CTRL": 0, "EKF2_HGT_REF": 3, "EKF2_EV_DELAY": 60}
C_TYPES = {"uint64_t": "<u8", "uint8_t": "u1", "bool": "u1", "float": "<f4"}


def write_ulg(path, log):
    """With the names of PX4 1.16's topics and fields, less those that we do not read."""
    formats, topics, records = [], [], []

    def message(kind, body):
        return struct.pack("<Hc", len(body), kind) + body

    def add(name, fields, *columns):
        fields, types = f"uint64_t timestamp;{fields};", []
        for declaration in fields.split(";")[:-1]:
            kind, _, count = declaration.split()[0].rstrip("]").partition("[")
            types += [C_TYPES[kind]] * int(count or 1)
        formats.append(message(b"F", f"{name}:{fields}".encode()))
        size = 2 + sum(np.dtype(each).itemsize for each in types)
        records.extend(_records(struct.pack("<HcH", size, b"D", len(topics)), types, columns))
        topics.append(message(b"A", struct.pack("<BH", 0, len(topics)) + name.encode()))

    t, state, vision = _micros(log.estimate), log.estimate.T, log.vision.T
    add(
        "sensor_combined",
        "float[3] gyro_rad;float[3] accelerometer_m_s2",
        _micros(log.imu),
        *log.imu[:, 1:].T,
    )
    add("vehicle_attitude", "float[4] q", t, *state[[7, 4, 5, 6]])
    add(
        "vehicle_local_position",
        "float x;float y;float z;float vx;float vy;float vz",
        t,
        *state[[1, 2, 3, 8, 9, 10]],
    )
    add("actuator_armed", "bool armed", [t[0], (BOOT_S + ARMED_S) * 1e6, t[-2]], [0, 1, 0])
    add("estimator_status", "uint64_t control_mode_flags", t, log.fused << 12)
    for name in ("innovations", "innovation_test_ratios"):
        add(f"estimator_{name}", "float[2] ev_hpos;float ev_vpos", t, log.test_ratio, 0, 0)
    fields = "float[3] position;float[4] q;float[3] velocity;float[3] position_variance"
    add(
        "vehicle_visual_odometry",
        fields,
        _micros(log.vision),
        *vision[[1, 2, 3, 7, 4, 5, 6]],
        *[np.nan] * 3,
        0,
        0,
        0,
    )
    for name, value in (PX4 | log.parameters).items():
        key = f"float {name}".encode()
        formats.append(message(b"P", bytes([len(key)]) + key + struct.pack("<f", value)))
    text = message(b"L", struct.pack("<cQ", b"6", int(t[0])) + log.text.encode())
    head = b"ULog\x01\x12\x35\x01" + struct.pack("<Q", int(BOOT_S * 1e6))
    path.write_bytes(b"".join([head, *formats, *topics, text, _in_order(records)]))
    return path


WRITERS = {"bin": write_bin, "ulg": write_ulg}

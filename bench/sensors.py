"""The bytes of each of the live benchmark's inputs."""

import math

import numpy as np
from scenarios import BAROMETER, CLOUD, DEVICES, FIX, GROUND_SPEED, TYPES

from vins_mission_tf import wire
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.simulation import Flight, streams
from vins_mission_tf.offline.simulation.sensors import EPOCH
from vins_mission_tf.offline.simulation.write import ENCODERS
from vins_mission_tf.samples import SECOND, StampedPose, Twist
from vins_mission_tf.vr_samples import StampedRows
from vins_mission_tf.wire.cdr import Writer

OUT_OF_STEP_NS = 700_000  # between one sensor and the next; a headset's devices come together
PASCALS_PER_METRE, METRES_PER_DEGREE = 12.0, 111_320.0


def schedule(scenario, duration):
    """Due time, topic, stamp and bytes, in order. The publisher writes the stamp in."""
    messages, cloud = [], _cloud(scenario.points)
    for index, (topic, hz) in enumerate(scenario.rates.items()):
        rates = {"imu_rate": hz, "attitude_rate": hz, "odometry_rate": hz}
        flight, late = Flight(11, duration, drag=0.2, **rates), index * OUT_OF_STEP_NS
        if topic in ENCODERS and topic not in (BAROMETER, FIX, GROUND_SPEED):
            for receipt, sample in streams(flight, [topic])[topic]:
                raw = ENCODERS[topic][1](sample)
                messages.append((receipt - EPOCH + late, topic, sample.stamp - EPOCH, raw))
            continue
        for count in range(round(duration * hz)):
            t, stamp = count / hz, count * SECOND // hz
            if topic.startswith("/vr/"):
                messages.append((stamp + OUT_OF_STEP_NS // 2, topic, stamp, _headset(topic, t)))
            else:
                raw = cloud if topic == CLOUD else _witness(topic, flight, t)
                messages.append((stamp + late, topic, stamp, raw))
    return sorted(messages, key=lambda message: message[0])


def _headset(topic, t):
    """Each device has a place of its own, since a controller at the head's counts as idle."""
    place = DEVICES.index(topic.removeprefix("/vr/"))
    pose = Pose((0.2 * math.sin(t), 1.0, 0.1 + 0.2 * place), Rotation.from_yaw(t))
    rows = [(pose.p[0], 0.05 * joint, 0.1, *pose.R) for joint in range(24)]
    sample = StampedRows(0, rows) if topic == "/vr/body" else StampedPose(0, pose)
    return wire.ENCODERS[TYPES[topic]]("vr")(sample)


def _witness(topic, flight, t):
    (east, north, up), writer = flight.position(t), Writer().header(0, "base_link")
    if topic == BAROMETER:
        return writer.put("2d", 101_325 - PASCALS_PER_METRE * up, 0).bytes()
    if topic == FIX:
        place = north / METRES_PER_DEGREE, east / METRES_PER_DEGREE, up
        return (
            writer.put("b", 0).put("H", 1).put("12d", *place, *np.eye(3).flat).put("I", 2).bytes()
        )
    return wire.ENCODERS[TYPES[topic]]("map")(Twist(0, flight.velocity(t), (0, 0, 0)))


def _cloud(points):
    """Four floats a point, in the camera's frame."""
    writer = Writer().header(0, "camera_link").put("3I", 1, points, 4)
    for index, name in enumerate(("x", "y", "z", "intensity")):
        writer.string(name).put("I", 4 * index).put("B", 7).put("I", 1)
    data = np.random.default_rng(1).uniform(1, 9, 4 * points).astype("<f4").tobytes()
    return writer.put("?", False).put("3I", 16, len(data), len(data)).bytes() + data + b"\1\0\0\0"

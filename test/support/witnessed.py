"""Flights with witnesses, in closed loop.

A controller keeps the odometry on the path, so it is the aircraft that leaves. Here that
controller is ideal but for a lag, which lets the whole flight be worked out beforehand.
"""

import math
import random
from dataclasses import dataclass, field

import numpy as np

from support.run import Run
from vins_mission_tf.geometry import Rotation
from vins_mission_tf.geometry.vector import add_scaled
from vins_mission_tf.offline.simulation import Flight, manoeuvres, sensors, streams
from vins_mission_tf.offline.simulation.faults import rewritten
from vins_mission_tf.offline.simulation.odometry_faults import shifted
from vins_mission_tf.offline.simulation.sensors import (
    ATTITUDE,
    BACKUP,
    EPOCH,
    FLIGHT_IMU,
    ODOMETRY,
    PRESSURE,
)
from vins_mission_tf.samples import SECOND, Arming
from vins_mission_tf.settings import load_settings

ARMED, REST = "/mavros/state", 2.5
# The time over which the controller takes a fault up.
LAG = 4.0  # s


def at(seconds):
    return EPOCH + round(seconds * SECOND)


def settings_of(flight, topics, **changes):
    return load_settings(
        None,
        {
            "vins.pose_of": "camera",
            "vins.gravity_aligned": flight.gravity_aligned,
            # The simulated body is the camera's IMU, which has the camera's axes.
            "mount.xyz": flight.X_BC.apply((0.00552, -0.0051, -0.01174)),
            "mount.rpy_deg": flight.mount_rpy_deg,
            "camera_imu.topic": sensors.CAMERA_IMU * (sensors.CAMERA_IMU in topics),
            "backup.topic": BACKUP * (BACKUP in topics),
        }
        | {name.replace("__", "."): value for name, value in changes.items()},
    )


def streams_of(flight, topics):
    data = {topic: list(stream) for topic, stream in streams(flight, topics).items()}
    times = np.arange(0, flight.duration, 0.5).tolist()
    return data | {ARMED: [(at(t), Arming(flight.motors_on(t), True)) for t in times]}


def runaway(acceleration=0.0, speed=0.0):
    """A fault is the odometry's error along one direction, by the seconds since it began."""
    return lambda t: speed * max(t, 0) + acceleration * max(t, 0) ** 2 / 2


def creep(speed, seconds):
    return lambda t: speed * manoeuvres.ramp(t, seconds)


@dataclass
class Witnessed:
    """`start` is the second at which a fault begins."""

    seed: int
    topics: tuple = (FLIGHT_IMU, ATTITUDE, ODOMETRY, PRESSURE)
    after: float = 20.0
    data: dict = field(default_factory=dict)

    def __post_init__(self):
        self.random = random.Random(self.seed)
        self.start = self.random.uniform(14, 22)

    def fly(self, fault=None, vertical=False, **options):
        """A hover or a 2 m/s circle, unless a `manoeuvre` is given."""
        pick, angle = self.random, self.random.uniform(0, math.tau)
        planned = pick.choice((manoeuvres.Manoeuvre(), manoeuvres.circle(2.0, 5.0)))
        planned = options.pop("manoeuvre", planned)
        # An odometry that sinks sends the aircraft up, where it has room.
        way = (0.0, 0.0, -1.0) if vertical else (math.cos(angle), math.sin(angle), 0.0)

        def path(t):
            age = t + REST - self.start
            return add_scaled(planned.path(t), way, -fault(age) * manoeuvres.ease(age / LAG))

        usual = {"drag": pick.uniform(0.15, 0.35), "odometry_rate": 10, "noise": 1.25}
        flown = planned._replace(path=path) if fault else planned
        self.flight = flight = Flight(
            self.seed, self.start + self.after, REST, manoeuvre=flown, **usual | options
        )
        self.data = streams_of(flight, self.topics)
        if fault:
            R_WA = sensors.new_world(flight.pose(0.0) @ flight.X_BC, flight.gravity_aligned).R

            def speed(t):
                return (fault(t + 0.01) - fault(t)) / 0.01

            self.put(ODOMETRY, shifted(R_WA.apply(way), fault, speed))
        return self

    def put(self, topic, *rewrites, delay=0.0):
        for rewrite in rewrites:
            stamp = at(self.start + delay)
            self.data[topic] = list(rewritten(self.data, topic, stamp, rewrite)[topic])
        return self

    def always(self, topic, *rewrites):
        return self.put(topic, *rewrites, delay=-1e3)

    def run(self, **changes):
        settings = settings_of(self.flight, self.topics, **changes)
        return Result(self.flight, Run(settings, "alignment_node", quiet=True).feed(self.data))


class Result:
    """`error` is the furthest that a published pose gets from the truth."""

    def __init__(self, flight, run):
        self.run, R_MA = run, Rotation.from_yaw(-flight.start_yaw)
        poses = run.sent["odometry"]
        times = np.array([(pose.stamp - EPOCH) / SECOND for pose in poses])
        truth = [R_MA.apply(flight.position(t)) for t in times.tolist()]
        self.errors = np.array([pose.pose.p for pose in poses]) - truth
        self.error = np.linalg.norm(self.errors, axis=1).max()
        self.step = np.linalg.norm(np.diff(self.errors, axis=0), axis=1).max()
        self.silence = np.diff([*times, flight.duration]).max()
        self.words = " ".join(f"{event.kind}: {event.detail}" for event in run.host.events)
        self.warnings = [event.detail for event in run.events("warning")]

"""A held odometry beside a scripted coast. Times are seconds since the last pose was followed."""

from functools import cache

import numpy as np

from support.faulty import cruise
from support.scene import move, stamp
from vins_mission_tf.chains.estimator.bank import FilterBank, Observation
from vins_mission_tf.chains.estimator.fit import HeldPose
from vins_mission_tf.chains.estimator.hold import GAP, Course, Hold
from vins_mission_tf.chains.estimator.kalman import ATTITUDE, POSITION, VELOCITY
from vins_mission_tf.chains.estimator.world import World
from vins_mission_tf.chains.sensing.sensors import Sensors
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.simulation import in_order
from vins_mission_tf.offline.simulation.sensors import FLIGHT_IMU, ODOMETRY
from vins_mission_tf.settings import Rig
from vins_mission_tf.settings.odometry import odometry_specs

WORLD = World(Pose(), Pose())


def at(time):
    return stamp(2 + time)


def pose(north=0.0, yaw_deg=0.0):
    """Too far from W's origin to pass for a restart."""
    return Pose((20.0, north, 0.0), Rotation.from_rpy_deg(0.0, 0.0, yaw_deg))


def standing(north=0.0, yaw_deg=0.0):
    return lambda t: pose(north, yaw_deg)


def moving(speed):
    return lambda t: pose(speed * t)


@cache
def _sensors(imu_rate):
    scene = cruise(position=move((0, 0, 0)), duration=6)
    settings = scene.settings(vins__gravity_aligned=True)
    rig = Rig.from_settings(settings)
    sensors = Sensors(settings, rig)
    data = scene.streams()
    data[FLIGHT_IMU] = data[FLIGHT_IMU][:: 200 // imu_rate]
    del data[ODOMETRY]
    ports = {port.topic: port for port in sensors.inputs}
    for topic, receipt, sample in in_order(data):
        ports[topic].deliver(sample, receipt)
    return sensors, odometry_specs(settings, rig)[0]


class Held:
    """`position` and `velocity` are the coast's sigmas. A healthy step is 0.5 m."""

    def __init__(self, position=0.01, velocity=0.02, imu_rate=200, coast=None, rivals=()):
        sensors, spec = _sensors(imu_rate)
        self.bank = FilterBank(sensors, True, spec.max_step, Observation(at(0), pose()))
        (self.filter,) = self.bank.filters
        for part, sigma in ((POSITION, position), (VELOCITY, velocity), (ATTITUDE, 0.005)):
            self.filter.forget(part, sigma, coasts_too=True)
        self.hold = Hold(GAP, self.bank, spec, Course(at(0), pose().p, (0.0, 0.0, 0.0)))
        self.coast, self.worlds, self.time = coast or standing(), [WORLD, *rivals], 0.0

    def hear(self, odometry, start=0.1, end=2.0, rate=10, grounded=False, blur=(0.0, 0.0)):
        """The first comeback, if there is one. `time` is then that of its pose."""
        for self.time in np.arange(start, end + 1e-6, 1 / rate).round(6).tolist():
            expected = {self.filter: self.coast(self.time)}
            held = HeldPose(at(self.time), odometry(self.time), blur, expected)
            if comeback := self.hold.consider(held, self.worlds, grounded):
                return comeback
        return None

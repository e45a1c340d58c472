"""VINS-Fusion on the flight controller's IMU, as its `odometry` topic shows it, and its faults."""

import math
from collections import deque

from frames import ZERO, LevelFrame, add, from_rotation_vector, inverse, multiply, rotate, yaw_of
from nav_msgs.msg import Odometry
from ros import SECOND, pose, stamp, vector

PERIOD, LATENCY = 50_000, 60_000  # µs
POSITION_NOISE, ANGLE_NOISE, VELOCITY_NOISE = 0.001, 0.0005, 0.01  # m, rad, m/s
WALK = 0.001  # m by which each pose drifts, in the air
JUMP = (0.0, 3.0, 0.0)  # m


class Vins:
    def __init__(self, ros, aircraft, random, scale, topic="odometry"):
        self._publish = ros.publisher(Odometry, topic, 1000)
        self._aircraft, self._random, self._solving = aircraft, random, deque()
        self._now, self._silent_until = 0, math.inf
        self._world, self._offset, self._runaway_since = None, ZERO, math.inf
        self._runaway, self._scale = ZERO, scale

    def stall(self, seconds=1):
        self._silent_until = self._now + seconds * SECOND

    def restart(self, seconds=1):
        """It comes back in a new world, which starts at the aircraft."""
        self.stall(seconds)
        self._world, self._offset, self._runaway_since = None, ZERO, math.inf

    def start_in(self, world):
        self.restart()
        self._world = world

    def jump(self):
        self._offset = add(self._offset, JUMP)

    def run_away(self, acceleration):
        self._runaway_since, self._runaway = self._now, acceleration

    def die(self):
        self._silent_until = math.inf

    def tick(self, now):
        self._now = now
        if now % PERIOD == 0 and now >= self._silent_until:
            self._solving.append((now + LATENCY, self._measure()))
        while self._solving and self._solving[0][0] <= now:
            self._publish(self._solving.popleft()[1])

    def _measure(self):
        aircraft = self._aircraft
        self._world = self._world or LevelFrame(aircraft.p, yaw_of(aircraft.R))
        R_WE = inverse(self._world.R)
        astray_s = max(self._now - self._runaway_since, 0) / SECOND
        self._offset = self._noisy(self._offset, WALK if aircraft.p[2] > 0 else 0)
        p = add(self._offset, self._world.from_parent(aircraft.p), self._scale)
        p = add(p, self._runaway, astray_s**2 / 2)
        v = add(add(ZERO, self._runaway, astray_s), rotate(R_WE, aircraft.v), self._scale)
        tremor = from_rotation_vector(self._noisy(ZERO, ANGLE_NOISE))
        R = multiply(multiply(R_WE, aircraft.R), tremor)
        message = Odometry(child_frame_id="world")
        message.header.stamp, message.header.frame_id = stamp(self._now), "world"
        message.pose.pose = pose(self._noisy(p, POSITION_NOISE), R)
        message.twist.twist.linear = vector(self._noisy(v, VELOCITY_NOISE))
        return message

    def _noisy(self, values, sigma):
        return [self._random.gauss(value, sigma) for value in values]

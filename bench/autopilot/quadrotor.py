"""A 1.5 kg quadrotor over flat ground, and its IMU. ENU and FLU throughout."""

import math

from frames import ZERO, add, from_rotation_vector, from_yaw, inverse, multiply, rotate, sub

GRAVITY = (0.0, 0.0, -9.80665)  # m/s²
MASS = 1.5  # kg
INERTIA = (0.02, 0.02, 0.035)  # kg m²
ARM = 0.16  # m along x and along y
MAX_THRUST = MASS * 9.80665 / 2  # N a motor, so that it hovers at half throttle
TORQUE_PER_THRUST = 0.03  # m
MOTOR_LAG = 0.02  # s
DRAG = 0.25  # 1/s
GROUND_LAG = 0.05  # s in which the legs stop and level the aircraft
# Standard deviations of a sample, in m/s² and rad/s. The motors multiply them.
ACCEL_NOISE, GYRO_NOISE, VIBRATION = 0.03, 0.002, 5.0
ACCEL_BIAS, GYRO_BIAS = (0.03, -0.02, 0.04), (0.001, -0.001, 0.0005)


class Quadrotor:
    def __init__(self, yaw, random):
        self.p, self.v, self.R, self.rate = ZERO, ZERO, from_yaw(yaw), ZERO
        self._acceleration, self._thrusts, self._random = ZERO, [0.0] * 4, random
        self.wind, self._hand = ZERO, None

    @property
    def speed(self):
        return math.hypot(*self.v)

    def carry(self, velocity, yaw_rate):
        """Moves the aircraft by hand until `put_down`."""
        self._hand = velocity, (0.0, 0.0, yaw_rate)

    def put_down(self):
        self._hand = None

    def step(self, throttles, dt):
        """Motors in both autopilots' order: front right, rear left, front left, rear right."""
        self._thrusts = [
            thrust + (throttle * MAX_THRUST - thrust) * dt / MOTOR_LAG
            for thrust, throttle in zip(self._thrusts, throttles, strict=True)
        ]
        lift = rotate(self.R, (0.0, 0.0, sum(self._thrusts) / MASS))
        acceleration = add(add(GRAVITY, lift), sub(self.v, self.wind), -DRAG)
        if self._hand:
            velocity, self.rate = self._hand
            acceleration = add(ZERO, sub(velocity, self.v), 1 / GROUND_LAG)
        elif self.p[2] <= 0 and (acceleration[2] <= 0 or self.v[2] < -0.01):
            acceleration = add(ZERO, self.v, -1 / GROUND_LAG)
            up = rotate(inverse(self.R), (0.0, 0.0, 1.0))
            self.rate = (-up[1] / GROUND_LAG, up[0] / GROUND_LAG, 0.0)
        else:
            self.rate = add(self.rate, self._angular_acceleration(), dt)
        self._acceleration = acceleration
        self.v = add(self.v, acceleration, dt)
        self.p = add(self.p, self.v, dt)
        self.R = multiply(self.R, from_rotation_vector(add(ZERO, self.rate, dt)))

    def _angular_acceleration(self):
        front_right, rear_left, front_left, rear_right = self._thrusts
        return (
            ARM * (rear_left + front_left - front_right - rear_right) / INERTIA[0],
            ARM * (rear_left + rear_right - front_right - front_left) / INERTIA[1],
            TORQUE_PER_THRUST * (front_left + rear_right - front_right - rear_left) / INERTIA[2],
        )

    def imu(self):
        """Specific force and angular rate, as measured."""
        force = add(rotate(inverse(self.R), sub(self._acceleration, GRAVITY)), ACCEL_BIAS)
        shake = VIBRATION if sum(self._thrusts) > 0.1 else 1.0
        gauss = self._random.gauss
        return (
            [gauss(value, shake * ACCEL_NOISE) for value in force],
            [gauss(value, shake * GYRO_NOISE) for value in add(self.rate, GYRO_BIAS)],
        )

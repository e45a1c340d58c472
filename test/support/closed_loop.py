"""RotorPy's quadrotor and controller, flying on `mission/fast_odometry` as px4ctrl does.

The controller asks for a thrust and an attitude, and the aircraft's own inner loop follows them.
Without a fresh pose the aircraft is held level, as a flight controller's attitude mode would.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np
from rotorpy.controllers.quadrotor_control import SE3Control
from rotorpy.sensors.imu import Imu as ImuModel
from rotorpy.vehicles.hummingbird_params import quad_params
from rotorpy.vehicles.multirotor import Multirotor
from scipy.spatial.transform import Rotation as Scipy

from support.run import Run
from support.scene import OPTICAL, TOPICS, Scene, ease, ramp, rpy, stamp
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.samples import Attitude, Imu, Odometry

RATE = 100  # Hz, of the IMU and the controller
STEPS_PER_POSE, LATENCY_STEPS = 5, 6
TAKE_OFF, FAULT, END = 2.5, 6.0, 10.5  # s
MAX_POSE_AGE = 50_000_000  # ns
RADIUS, SPEED, HEIGHT = 3.0, 2.0, 1.5  # m, m/s, m
MOUNT_XYZ, MOUNT_RPY = (0.12, 0.02, -0.04), (0, 20, 0)
# Slower motors than the Hummingbird's 5 ms let the solver take whole steps.
AIRFRAME = quad_params | {"tau_m": 0.015}
WEIGHT = AIRFRAME["mass"] * 9.81  # N
ZERO = np.zeros(3)


@dataclass
class Fault:
    """What VINS does at `FAULT` seconds."""

    silence_s: float = 0.0
    jump_m: float = 0.0
    restarts: bool = False


def path(t):
    """In M: up, and into a circle. Returns x, y, z and yaw.

    The nose turns slowly, since a large yaw error after a stall would saturate RotorPy's motors.
    """
    angle = SPEED / RADIUS * ramp(t, TAKE_OFF + 0.5, TAKE_OFF + 2.5)
    height = HEIGHT * ease(t, TAKE_OFF, TAKE_OFF + 2)
    return np.array([RADIUS * np.sin(angle), RADIUS * (1 - np.cos(angle)), height, angle / 4])


def setpoint(t, h=1e-3):
    before, now, after = path(t - h), path(t), path(t + h)
    rate, acceleration = (after - before) / (2 * h), (before - 2 * now + after) / h**2
    return {
        "x": now[:3],
        "x_dot": rate[:3],
        "x_ddot": acceleration[:3],
        "yaw": now[3],
        "yaw_dot": rate[3],
    }


def imu_errors(bias, noise_density):
    """The bias's size on each axis, and the noise per √Hz."""
    return {
        "initial_bias": np.random.normal(0, bias, 3),
        "noise_density": np.full(3, noise_density),
        "random_walk": ZERO,
    }


class Vins:
    """It reports the camera's pose, in a world that is the camera's first pose."""

    def __init__(self, fault):
        self._fault, self._world, self._restarted = fault, None, False

    def measure(self, t, state):
        fault, R_AB = self._fault, Scipy.from_quat(state["q"])
        if FAULT <= t < FAULT + fault.silence_s:
            return None
        p_AC, R_AC = state["x"] + R_AB.apply(MOUNT_XYZ), R_AB * rpy(*MOUNT_RPY) * OPTICAL
        if t >= FAULT and fault.restarts and not self._restarted:
            self._world, self._restarted = None, True
        p_AW, R_WA = self._world = self._world or (p_AC, R_AC.inv())
        jump = (fault.jump_m * (t >= FAULT), 0, 0)
        p_WC = R_WA.apply(p_AC - p_AW) + jump + np.random.normal(0, 0.001, 3)
        R_WC = Rotation(*(R_WA * R_AC).as_quat().tolist())
        return Odometry(stamp(t), Pose(tuple(p_WC.tolist()), R_WC), None)


class ClosedLoop:
    def __init__(self, fault, seed):
        np.random.seed(seed)  # RotorPy draws from numpy's global generator.
        self._R_AM = rpy(0, 0, np.random.uniform(-180, 180))
        scene = Scene(
            mount_xyz=MOUNT_XYZ, mount_rpy=MOUNT_RPY, sensors=("odometry", "attitude", "flight")
        )
        self.run = Run(scene.settings(), only="alignment_node")
        self._vins, self._solving = Vins(fault), deque([None] * LATENCY_STEPS)
        self._imu = ImuModel(imu_errors(0.05, 0.02), imu_errors(0.002, 0.001), sampling_rate=RATE)
        self._controller = SE3Control(AIRFRAME)
        self._aircraft = Multirotor(
            AIRFRAME,
            control_abstraction="cmd_ctatt",
            integrator_kwargs={"method": "RK23", "first_step": 1 / RATE},
        )
        self._state = dict.fromkeys(["x", "v", "w", "wind"], ZERO) | {
            "q": self._R_AM.as_quat(),
            "rotor_speeds": np.full(4, np.sqrt(WEIGHT / 4 / AIRFRAME["k_eta"])),
        }

    def fly(self):
        """Returns the times, and how far the aircraft truly was from its set-point at each."""
        times, errors = np.arange(round(END * RATE)) / RATE, []
        motion = {"vdot": ZERO, "wdot": ZERO}
        for step, t in enumerate(times.tolist()):
            self._sense(step, t, motion)
            errors.append(np.linalg.norm(self._R_AM.inv().apply(self._state["x"]) - path(t)[:3]))
            if t >= TAKE_OFF:
                command = self._command(t)
                self._state = self._aircraft.step(self._state, command, 1 / RATE)
                motion = self._aircraft.statedot(self._state, command, 1 / RATE)
        return times, np.array(errors)

    def _sense(self, step, t, motion):
        now, measured = stamp(t), self._imu.measurement(self._state, motion)
        self._solving.append(None if step % STEPS_PER_POSE else self._vins.measure(t, self._state))
        samples = {
            "attitude": Attitude(now, Rotation(*self._state["q"].tolist())),
            "odometry": self._solving.popleft(),
            "flight": Imu(now, *(tuple(measured[part].tolist()) for part in ("gyro", "accel"))),
        }
        self.run.feed_messages((TOPICS[name], now, s) for name, s in samples.items() if s)

    def _command(self, t):
        R_AB, latest = Scipy.from_quat(self._state["q"]), self.run.sent["fast_odometry"][-1]
        if stamp(t) - latest.stamp > MAX_POSE_AGE:
            level = Scipy.from_euler("z", R_AB.as_euler("ZYX")[0])
            return {"cmd_thrust": WEIGHT, "cmd_q": level.as_quat()}
        R_MB = Scipy.from_quat(latest.pose.R)
        believed = {
            "x": np.array(latest.pose.p),
            "v": R_MB.apply(latest.linear),
            "q": R_MB.as_quat(),
            "w": np.array(latest.angular),
        }
        command = self._controller.update(t, believed, setpoint(t))
        # The inner loop has its own heading, so it is given the turn that remains.
        wanted = R_AB * R_MB.inv() * Scipy.from_quat(command["cmd_q"])
        return command | {"cmd_q": wanted.as_quat()}

"""The position and acceleration chains with numpy and transforms3d, and without any guard."""

from collections import deque

import numpy as np
from transforms3d import euler, quaternions

GRAVITY = np.array([0, 0, -9.80665])
OPTICAL = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]], dtype=float)


def matrix(q):
    return quaternions.quat2mat([q.w, q.x, q.y, q.z])


def array(v):
    return np.array([v.x, v.y, v.z])


def seconds(header):
    return header.stamp.sec + header.stamp.nanosec * 1e-9


def mount(xyz, rpy_deg):
    X_BC = np.eye(4)
    X_BC[:3, :3], X_BC[:3, 3] = euler.euler2mat(*np.radians(rpy_deg)) @ OPTICAL, xyz
    return X_BC


class Aircraft:
    def __init__(self, X_BC, X_SC):
        self.X_BC, self.X_SB = X_BC, X_SC @ np.linalg.inv(X_BC)
        self.R_AB = self.yaw0 = self.X_MW = self.X_MB = None
        self.imu = deque(maxlen=200)
        self.time, self.v = 0.0, np.zeros(3)
        self.fast = None

    def on_attitude(self, message):
        self.R_AB = matrix(message.orientation)
        if self.yaw0 is None:
            self.yaw0 = euler.mat2euler(self.R_AB)[2]

    def on_odometry(self, message):
        """Returns whether `X_MB` and `v` are new."""
        if self.R_AB is None:
            return False
        X_WS = np.eye(4)
        X_WS[:3, :3], X_WS[:3, 3] = (
            matrix(message.pose.pose.orientation),
            array(message.pose.pose.position),
        )
        X_WB, time = X_WS @ self.X_SB, seconds(message.header)
        if self.X_MW is None:
            self.X_MB, self.time = np.eye(4), time - 1
            self.X_MB[:3, :3] = euler.euler2mat(*euler.mat2euler(self.R_AB)[:2], 0)
            self.X_MW = self.X_MB @ np.linalg.inv(X_WB)
        X_MB = self.X_MW @ X_WB
        self.v = (X_MB[:3, 3] - self.X_MB[:3, 3]) / (time - self.time)
        self.X_MB, self.time = X_MB, time
        self.fast = time, X_MB.copy(), self.v
        for sample in self.imu:
            if sample[0] > time:
                self._integrate(*sample)
        return True

    def predict(self, message):
        """Returns whether `fast` is new."""
        self.imu.append(
            (
                seconds(message.header),
                array(message.angular_velocity),
                array(message.linear_acceleration),
            )
        )
        if self.fast is not None:
            self._integrate(*self.imu[-1])
        return self.fast is not None

    def _integrate(self, time, rate, force):
        then, X, v = self.fast
        dt, a = time - then, X[:3, :3] @ force + GRAVITY
        X[:3, 3] += v * dt + a * dt * dt / 2
        X[:3, :3] = X[:3, :3] @ euler.euler2mat(*(rate * dt))
        self.fast = time, X, v + a * dt

    def acceleration(self, message, camera):
        if self.R_AB is None:
            return None
        force = array(message.linear_acceleration)
        if camera:
            rate = self.X_BC[:3, :3] @ array(message.angular_velocity)
            force = self.X_BC[:3, :3] @ force - np.cross(rate, np.cross(rate, self.X_BC[:3, 3]))
        return euler.euler2mat(0, 0, -self.yaw0) @ self.R_AB @ force + GRAVITY

"""Perfect sensors on a scripted aircraft. It uses SciPy's geometry, and none of the product's."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation as Scipy

from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.samples import Attitude, Imu, Odometry
from vins_mission_tf.settings import load_settings

G = 9.80665
START = 1_700_000_000 * 10**9
OPTICAL = Scipy.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
TOPICS = {
    "odometry": "/odometry",
    "attitude": "/mavros/imu/data",
    "flight": "/mavros/imu/data_raw",
    "camera": "/camera/camera/imu",
}


def rpy(*degrees):
    return Scipy.from_euler(
        "xyz", np.column_stack(np.broadcast_arrays(*degrees)).squeeze(), degrees=True
    )


def stamp(seconds):
    return START + round(seconds * 1e6) * 1000


def seconds(nanoseconds):
    return (nanoseconds - START) / 1e9


def ease(t, start, end):
    x = np.clip((t - start) / (end - start), 0, 1)
    return x**3 * (10 - 15 * x + 6 * x * x)


def ramp(t, start, end):
    """The integral of `ease`: its slope rises from 0 to 1."""
    x = np.clip((t - start) / (end - start), 0, 1)
    return (end - start) * x**4 * (2.5 - 3 * x + x * x) + np.maximum(t - end, 0)


def move(vector, start=2.0, end=5.0):
    return lambda t: np.outer(ease(t, start, end), vector)


def held(roll=0.0, pitch=0.0, yaw=0.0):
    return lambda t: rpy(roll + 0 * t, pitch, yaw)


@dataclass
class Scene:
    """`position` and `attitude` give the aircraft in ENU, for an array of seconds.

    `world` is W's rotation and place in ENU; by default W is the source's first pose.
    """

    position: object = field(default_factory=lambda: move((0, 0, 0)))
    attitude: object = field(default_factory=held)
    duration: float = 6.0
    pose_of: str = "camera"
    mount_xyz: tuple = (0.0, 0.0, 0.0)
    mount_rpy: tuple = (0.0, 0.0, 0.0)
    world: tuple | None = None
    twist: str | None = None
    sensors: tuple = ("odometry", "attitude")
    odometry_rate: int = 20
    latency: float = 0.05

    def settings(self, **overrides):
        values = {
            "vins.pose_of": self.pose_of,
            "mount.xyz": self.mount_xyz,
            "mount.rpy_deg": self.mount_rpy,
            "camera_imu.xyz": (0, 0, 0),
        }
        for sensor, section in zip(
            TOPICS, ("vins", "attitude", "flight_imu", "camera_imu"), strict=True
        ):
            values[f"{section}.topic"] = TOPICS[sensor] if sensor in self.sensors else ""
        return load_settings(None, values | {k.replace("__", "."): v for k, v in overrides.items()})

    def _frame(self, t, camera):
        R = self.attitude(t)
        if not camera:
            return self.position(t), R
        return self.position(t) + R.apply(self.mount_xyz), R * rpy(*self.mount_rpy) * OPTICAL

    def _times(self, rate):
        return np.arange(round(self.duration * rate)) / rate

    def _odometry(self):
        t, camera, h = self._times(self.odometry_rate), self.pose_of == "camera", 1e-4
        p, R = self._frame(t, camera)
        R_AW, p_AW = self.world or (R[0], p[0])
        v = (self._frame(t + h, camera)[0] - self._frame(t - h, camera)[0]) / (2 * h)
        v = (R if self.twist == "body" else R_AW).inv().apply(v)
        rows = zip(t, R_AW.inv().apply(p - p_AW), (R_AW.inv() * R).as_quat(), v, strict=True)
        return [
            (
                stamp(time + self.latency),
                Odometry(
                    stamp(time),
                    Pose(tuple(p.tolist()), Rotation(*q.tolist())),
                    tuple(v.tolist()) if self.twist and v.any() else None,
                ),
            )
            for time, p, q, v in rows
        ]

    def _attitudes(self):
        t = self._times(50)
        rows = zip(t, self.attitude(t).as_quat().tolist(), strict=True)
        return [(stamp(time + 0.002), Attitude(stamp(time), Rotation(*q))) for time, q in rows]

    def _imu(self, camera):
        t, h = self._times(200), 1e-3
        (p0, R0), (p, R), (p1, R1) = (self._frame(t + step, camera) for step in (-h, 0, h))
        force = R.inv().apply((p0 - 2 * p + p1) / h**2 + (0, 0, G))
        rate = (R0.inv() * R1).as_rotvec() / (2 * h)
        rows = zip(t, rate.tolist(), force.tolist(), strict=True)
        return [(stamp(time + 0.001), Imu(stamp(time), tuple(w), tuple(f))) for time, w, f in rows]

    def streams(self):
        makers = {
            "odometry": self._odometry,
            "attitude": self._attitudes,
            "flight": lambda: self._imu(camera=False),
            "camera": lambda: self._imu(camera=True),
        }
        return {TOPICS[sensor]: makers[sensor]() for sensor in self.sensors}


def changed(stream, change, start=-np.inf, end=np.inf):
    """Applies `change` to the samples between two times. Where it gives None, they are left out."""
    pairs = ((r, change(s) if start <= seconds(s.stamp) < end else s) for r, s in stream)
    return [(receipt, sample) for receipt, sample in pairs if sample is not None]


def without(stream, start, end=np.inf):
    return changed(stream, lambda _: None, start, end)


def part(streams, start, end=np.inf):
    """What arrives between two times."""
    return {t: [m for m in stream if start <= seconds(m[0]) < end] for t, stream in streams.items()}

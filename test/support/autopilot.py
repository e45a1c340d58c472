"""What an autopilot and a user's script send beside the sensors of a `Scene`."""

import numpy as np
from scipy.spatial.transform import Rotation as Scipy

from support.scene import held, rpy, seconds, stamp
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.samples import Arming, AutopilotPose, Command, Setpoint

MAVROS_FEED, PX4_FEED = "/mavros/odometry/out", "/fmu/in/vehicle_visual_odometry"
LOCAL_POSE, MAVROS_GOAL = "/mavros/local_position/pose", "/mavros/setpoint_position/local"


def pose_of(p, R):
    return Pose(tuple(np.ravel(p).tolist()), Rotation(*np.ravel(R.as_quat()).tolist()))


def arming(*changes, topic="/mavros/state"):
    return {topic: [(stamp(time), Arming(armed, periodic=False)) for time, armed in changes]}


def local_poses(scene, position=None, attitude=None, topic=LOCAL_POSE):
    """The autopilot's estimate at 30 Hz. By default it is the truth."""
    t = np.arange(round(scene.duration * 30)) / 30
    rows = zip(t, (position or scene.position)(t), (attitude or scene.attitude)(t), strict=True)
    return {topic: [(stamp(t + 0.003), AutopilotPose(stamp(t), pose_of(p, R))) for t, p, R in rows]}


def setpoints(times, p, yaw=0.0, frame="mission"):
    goal = pose_of(p, held(yaw=yaw)(np.zeros(1)))
    return {
        "/mission/setpoint": [
            (stamp(t), Command(stamp(t), frame, [Setpoint(0, *goal)])) for t in times
        ]
    }


def assert_on_track(scene, samples, metres=1e-3, degrees=0.01, offset=(0, 0, 0), yaw=0.0):
    """The samples are in a frame that has ENU at this `offset` and `yaw`."""
    t, turn = seconds(np.array([sample.stamp for sample in samples])), rpy(0, 0, yaw)
    p = np.array([sample.pose.p for sample in samples])
    R = Scipy.from_quat([sample.pose.R for sample in samples])
    distance = np.linalg.norm(p - turn.apply(scene.position(t)) - offset, axis=1)
    assert distance.max() < metres
    assert np.degrees((R.inv() * turn * scene.attitude(t)).magnitude()).max() < degrees


def frames_of(tf):
    return {link: Pose(r[:3], Rotation(*r[3:])) for link, r in zip(tf.links, tf.rows, strict=True)}

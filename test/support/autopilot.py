"""What an autopilot and a user's script send beside the sensors of a `Scene`."""

import numpy as np
from scipy.spatial.transform import Rotation as Scipy

from support import ROOT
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


def shipped(file, separator, name, value):
    lines = (ROOT / "config/autopilot" / file).read_text().splitlines()
    rows = [line.split(separator) for line in lines if not line.startswith("#")]
    return {row[name]: float(row[value]) for row in rows}


RIGHT = {
    "PX4": shipped("px4.params", "\t", 2, 3),
    "ArduPilot": shipped("ardupilot.parm", ",", 0, 1),
}
# Each autopilot's default where that is wrong, and otherwise a value that users set.
WRONG = {
    "PX4": {"EKF2_EV_CTRL": 7, "EKF2_HGT_REF": 1, "EKF2_GPS_CTRL": 7, "EKF2_EV_DELAY": 50}
    | {"EKF2_EV_POS_X": 0.1, "EKF2_EV_POS_Y": -0.02, "EKF2_EV_POS_Z": 0.05}
    | {"EKF2_EV_QMIN": 1, "COM_OF_LOSS_T": 1},
    "ArduPilot": {"VISO_TYPE": 3, "VISO_DELAY_MS": 10, "GPS1_TYPE": 1}
    | {"VISO_POS_X": 0.1, "VISO_POS_Y": -0.02, "VISO_POS_Z": 0.05, "EK3_SRC1_POSXY": 3}
    | {"EK3_SRC1_POSZ": 1, "EK3_SRC1_YAW": 1, "EK3_SRC1_VELXY": 3, "EK3_SRC1_VELZ": 3},
}

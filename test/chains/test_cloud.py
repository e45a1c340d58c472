"""Landmarks that stand still must stand still in `mission/cloud`, whatever the odometry does."""

from functools import cache
from itertools import islice, pairwise

import numpy as np
import pytest

from support.clouds import MSGTYPE, dump, parse, points_of, xyz_of
from support.run import Run
from vins_mission_tf import wire
from vins_mission_tf.chains.cloud import CloudChain
from vins_mission_tf.errors import InputError
from vins_mission_tf.events import Level
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.host import ReplayHost
from vins_mission_tf.offline.simulation import Flight, inject, streams
from vins_mission_tf.offline.simulation.sensors import ATTITUDE, EPOCH, FLIGHT_IMU, ODOMETRY
from vins_mission_tf.samples import SECOND, MissionFrame, Transform, Transforms
from vins_mission_tf.settings import load_settings

FLIGHT = Flight(seed=4, rest=2, duration=11, sensor=True, noise=0.0)
FAULT_S, LANDMARKS = 7, np.array([(5.0, 0, 1), (-3, 4, 0), (0, -5, 3)])
X_BF = Pose((0.1, -0.2, 0.05), Rotation.from_rpy_deg(-90, 0, -60))
PARAMETERS = {
    "vins.topic": ODOMETRY,
    "vins.pose_of": "sensor",
    "vins.gravity_aligned": True,
    "mount.xyz": FLIGHT.mount_xyz,
    "mount.rpy_deg": FLIGHT.mount_rpy_deg,
    "cloud.topic": "points",
}


def moved(X, points):
    return points @ X.matrix()[:3, :3].T + X.p


def seen_from(X_BS, stamp):
    return moved((FLIGHT.pose((stamp - EPOCH) / SECOND) @ X_BS).inverse(), LANDMARKS)


@cache
def flown(fault, time_offset=0.0):
    """The odometry's poses, and all that the cloud node would hear but the clouds."""
    data = streams(FLIGHT, [ODOMETRY, ATTITUDE, FLIGHT_IMU])
    data = inject(data, fault, EPOCH + FAULT_S * SECOND, True) if fault else data
    early = round(time_offset * SECOND)
    data[ODOMETRY] = poses = [(t, s._replace(stamp=s.stamp - early)) for t, s in data[ODOMETRY]]
    run = Run(load_settings(None, PARAMETERS | {"vins.time_offset": time_offset})).feed(data)
    odometry = wire.encode.odometry
    heard = [(ODOMETRY, receipt, odometry("camera_init", "body")(s)) for receipt, s in poses]
    for name, encode in (("odometry", odometry("M", "B")), ("frame", wire.encode.mission_frame())):
        pairs = zip(run.sent_at[name], run.sent[name], strict=True)
        heard += [(f"/mission/{name}", receipt + 1, encode(s)) for receipt, s in pairs]
    mount = Transforms.of(0, [Transform("base_link", "depth", X_BF)])
    return poses, [("/tf_static", EPOCH, wire.encode.transforms()(mount)), *heard]


def errors(heard, clouds, **parameters):
    """The chain, and by the second of each published cloud, how far off its worst landmark is."""
    chain = CloudChain(load_settings(None, PARAMETERS | parameters))
    host, found = ReplayHost([chain]), {}
    in_M = moved(Pose(R=Rotation.from_yaw(-FLIGHT.pose(0).R.yaw())), LANDMARKS)

    def measure(sample):
        _, points = parse(wire.cloud.moved_cloud("mission")(sample))
        found[(sample[0].stamp - EPOCH) / SECOND] = np.abs(xyz_of(points)[0] - in_M).max()

    host.listen(chain.outputs[-1], measure)
    types = {"/points": MSGTYPE, "/tf_static": "tf2_msgs/msg/TFMessage"}
    types["/mission/frame"] = "std_msgs/msg/String"
    receivers = {
        port.topic: [wire.receiver(port, types.get(port.topic, "nav_msgs/msg/Odometry"))]
        for port in chain.inputs
    }
    clouds = [("/points", s + SECOND // 30, dump(s, f, points_of(xyz))) for s, f, xyz in clouds]
    host.run(sorted(heard + clouds, key=lambda message: message[1]), receivers)
    return chain, found


def registered(poses, early=0, later=0):
    """As FAST-LIO's: in its world, by its own pose."""
    for _, (stamp, X_WS, *_) in poses:
        yield stamp + later, "camera_init", moved(X_WS, seen_from(FLIGHT.X_B_LINK, stamp + early))


def unsynchronised(frame, X_BS):
    for stamp in range(EPOCH + 7, EPOCH + 10 * SECOND, SECOND // 15):
        yield stamp, frame, seen_from(X_BS, stamp)


@pytest.mark.parametrize("fault", ["restart", "jump", "spike"])
@pytest.mark.parametrize("later", [0, SECOND // 40], ids=["with the poses", "between them"])
def test_a_cloud_in_the_odometrys_world_outlives_that_world(fault, later):
    poses, heard = flown(fault)
    clouds = list(registered(poses, later=later))
    if later:
        # A cloud between two worlds may be in either.
        clouds = [(a[0], *b[1:]) for a, b in pairwise(clouds)]
    _, found = errors(heard, clouds)
    assert max(found.values()) < 0.1
    assert sum(2 < t < FAULT_S - 0.2 for t in found) >= 95
    assert sum(t > FAULT_S + 2 for t in found) >= 35


@pytest.mark.parametrize(("frame", "X_BS"), [("depth", X_BF), ("/body", FLIGHT.X_B_LINK)])
def test_a_cloud_on_the_aircraft_is_placed_by_the_pose_at_its_own_stamp(frame, X_BS):
    chain, found = errors(flown("restart")[1], unsynchronised(frame, X_BS))
    assert max(error for t, error in found.items() if t < FAULT_S) < 0.01
    assert max(error for t, error in found.items() if t > FAULT_S + 1) < 0.1
    assert not [t for t in found if FAULT_S < t < FAULT_S + 1]
    assert sum(2 < t < 6 for t in found) == 60
    assert chain.inputs[-1].drops["no pose at the cloud's stamp"] >= 15


def test_a_pose_is_not_guessed_across_a_hole():
    hole = range(EPOCH + 5 * SECOND, EPOCH + 53 * SECOND // 10)
    heard = [message for message in flown("")[1] if message[1] not in hole]
    _, found = errors(heard, unsynchronised("depth", X_BF))
    assert [round(t, 2) for t in found if 4.8 < t < 5.3] == [4.87, 5.27]


def test_the_odometrys_own_cloud_shares_its_time_offset():
    poses, heard = flown("", 0.04)
    _, found = errors(heard, registered(poses, SECOND // 25), **{"vins.time_offset": 0.04})
    assert max(found.values()) < 0.01
    assert 5.0 in found


def test_a_cloud_from_before_a_latch_is_not_passed_off_as_one_in_the_new_frame():
    latch = MissionFrame(EPOCH + 5 * SECOND, EPOCH + 5 * SECOND, Rotation(), True)
    heard = [message for message in flown("")[1] if message[0] != "/mission/frame"]
    heard.append(("/mission/frame", latch.stamp + SECOND // 17, wire.encode.mission_frame()(latch)))
    _, found = errors(heard, unsynchronised("depth", X_BF))
    assert [round(t, 2) for t in found if 4.9 < t < 5.1] == [4.93, 5.07]


@pytest.mark.parametrize(
    ("frame", "shift", "text"),
    [
        ("depth", 0, "ready"),
        ("livox_frame", 0, "'livox_frame' is not the odometry's world"),
        ("", 0, "/tf_static does not link it to base_link"),
        ("depth", -100 * SECOND, "the last cloud 100."),
    ],
)
def test_the_status_says_why_nothing_is_published(frame, shift, text):
    heard = [message for message in flown("")[1] if message[1] < EPOCH + 4 * SECOND]
    clouds = islice(unsynchronised(frame, X_BF), 60)
    clouds = [("/points", s, dump(s + shift, f, points_of(xyz))) for s, f, xyz in clouds]
    chain, found = errors(heard + clouds, [])
    status = chain.status(EPOCH + 4 * SECOND)
    assert text in status.message
    assert (status.level is Level.OK) == bool(found) == (text == "ready")
    assert "silent" in chain.status(EPOCH + 7 * SECOND).message


def test_it_refuses_to_read_its_own_output():
    with pytest.raises(InputError, match="our own output"):
        CloudChain(load_settings(None, PARAMETERS | {"cloud.topic": "/mission/cloud"}))

"""A car and two drones in one tree. The test publishes what the simulator's bridges would."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation as Scipy

from support import DATA
from support.live import look_up, wait_for
from support.tf import link

OFFSET, FLIP = np.array([172.2, -183.86, 27.45]), Scipy.from_quat((1, 0, 0, 0))


def computed_vector(x, y, z, roll, pitch, yaw):
    """A CARLA pose in ROS and in AirSim, by the manual's formulas."""
    ros, airsim = Scipy.from_euler("xyz", [(roll, -pitch, -yaw), (roll, pitch, yaw)], degrees=True)
    return {
        "ros": {"position": (x, -y, z), "quat_xyzw": ros.as_quat()},
        "airsim": {"position": OFFSET + np.array([x, y, -z]), "quat_xyzw": airsim.as_quat()},
    }


def vectors():
    """Three of our own, and the golden vectors where they are at hand."""
    own = [(1, 2, 3, 20, 10, 30), (-40, 9, 25, -5, 15, 170), (80, -60, 12, 0, -30, -100)]
    file = DATA / "carla/golden_vectors.json"
    golden = json.loads(file.read_text())["vectors"] if file.exists() else []
    return [computed_vector(*pose) for pose in own] + golden


def pose(vector, side):
    return np.array(vector[side]["position"]), Scipy.from_quat(vector[side]["quat_xyzw"])


def assert_same(found, position, rotation):
    assert_allclose(found[0], position, atol=1e-5)
    assert (found[1] * rotation.inv()).magnitude() < 1e-6


def carlaair(name, vector, stamp):
    return [link("map", name, vector["ros"]["position"], stamp, vector["ros"]["quat_xyzw"])]


def airsim_ros_pkgs(name, vector, stamp):
    (p, R), start = pose(vector, "airsim"), (len(name), 0, -2)
    return [
        link("world_ned", name, start, stamp),
        link(name, f"{name}/odom_local_ned", p - start, stamp, R.as_quat()),
    ]


@pytest.mark.parametrize(("bridge", "flu"), [(carlaair, ""), (airsim_ros_pkgs, "_flu")])
def test_two_drones_are_looked_up_from_a_car(ros, tmp_path, bridge, flu):
    names, poses, tf = ("drone_1", "scout"), vectors(), ros.tf()
    if bridge is carlaair:
        (tmp_path / "params.yaml").write_text("carla.drones: [drone_1, scout]")
        arguments = {"params": tmp_path / "params.yaml"}
    else:
        arguments = {"drones": "drone_1,scout", "drone_bridge": "airsim_ros_pkgs"}
    launch = ros.launch("carla_airsim.launch.py", **arguments)
    publisher = ros.publisher("/tf", "tf2_msgs/msg/TFMessage", 10)
    wait_for(publisher.get_subscription_count)
    for index, car in enumerate(poses):
        stamp, drones = (
            (index + 1) * 10**9,
            {names[0]: poses[index - 1], names[1]: poses[index - 2]},
        )
        links = [each for name, vector in drones.items() for each in bridge(name, vector, stamp)]
        publisher.publish(
            publisher.msg_type(transforms=links + carlaair("ego_vehicle", car, stamp))
        )
        p_car, R_car = pose(car, "ros")
        for name, vector in drones.items():
            p, R = pose(vector, "ros")
            p, R = R_car.inv().apply(p - p_car), R_car.inv() * R
            assert_same(look_up(tf, "ego_vehicle", name + flu, stamp), p, R)
            assert_same(look_up(tf, "ego_vehicle", f"{name}_frd", stamp), p, R * FLIP)
            assert_same(look_up(tf, "airsim_ned", f"{name}_frd", stamp), *pose(vector, "airsim"))
    wait_for(lambda: "Town10HD's built-in offset" in launch.output())
    assert "join the tree once their bridge publishes drone_1" in launch.output()

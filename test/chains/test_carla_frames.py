import pytest

from vins_mission_tf.chains.static_frames import carla_frames
from vins_mission_tf.errors import InputError
from vins_mission_tf.settings import load_settings


def links(**values):
    settings = load_settings(None, {f"carla.{key}": value for key, value in values.items()})
    return [(link.parent, link.child) for link in carla_frames(settings)]


@pytest.mark.parametrize("drones", [["a", "b"], "a,b", " a, b ", "[a, b]", "['a', 'b']"])
def test_each_drone_gets_a_frame(drones):
    assert links(drones=drones) == [("map", "airsim_ned"), ("a", "a_frd"), ("b", "b_frd")]


def test_the_first_releases_parameter_still_names_the_drone():
    assert links()[1:] == [("drone_1", "drone_1_frd")]
    assert links(drone_frame="uav")[1:] == [("uav", "uav_frd")]
    assert links(drone_frame="")[1:] == links(drones=[])[1:] == []


def test_world_ned_is_not_made_its_own_parent():
    found = links(drones=[], drone_bridge="airsim_ros_pkgs", ned_frame="world_ned")
    assert found == [("map", "world_ned")]


@pytest.mark.parametrize(
    ("drones", "line"),
    [
        (["a", "a"], "both be called a"),
        (["a", "a_frd"], "both be called a_frd"),
        (["map"], "both be called map"),
        (["my drone"], "a frame name without spaces"),
        ({"a": 1}, "expected a list"),
        ([f"d{n}" for n in range(201)], "up to 200"),
    ],
)
def test_a_bad_list_is_named(drones, line):
    with pytest.raises(InputError, match=f"carla.drones: .*{line}"):
        links(drones=drones)

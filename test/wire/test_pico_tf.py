"""TF messages that rosbags has written, read by our decoder."""

import math

from hypothesis import given
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_typestore

from vins_mission_tf.wire.pico_tf import tf_message

STORE = get_typestore(Stores.ROS2_JAZZY)
ROW = (1.0, 2.0, 3.0, 0.5, -0.5, 0.5, 0.5)


def decoded(links):
    def make(name, *values):
        return STORE.types[name.replace("/", "/msg/")](*values)

    transforms = [
        make(
            "geometry_msgs/TransformStamped",
            make("std_msgs/Header", make("builtin_interfaces/Time", 7, 9), parent),
            child,
            make(
                "geometry_msgs/Transform",
                make("geometry_msgs/Vector3", *row[:3]),
                make("geometry_msgs/Quaternion", *row[3:]),
            ),
        )
        for parent, child, row in links
    ]
    raw = STORE.serialize_cdr(make("tf2_msgs/TFMessage", transforms), "tf2_msgs/msg/TFMessage")
    return tf_message(bytes(raw)).links


names = st.text("ab_臂", max_size=9)


@given(st.lists(st.tuples(names, names, st.just(ROW)), max_size=4))
def test_names_of_any_length(links):
    assert decoded(links) == [(7_000_000_009, *link) for link in links]


def test_invalid_transforms_and_leading_slashes_are_left_out():
    links = [("a", "b", (math.nan, *ROW[1:])), ("a", "c", (0.0,) * 7), ("/a", "/d", ROW)]
    assert decoded(links) == [(7_000_000_009, "a", "d", ROW)]

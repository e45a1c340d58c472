"""Clouds as their drivers lay them out, against rosbags' serialiser and SciPy's geometry."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation as Scipy

from support.clouds import MSGTYPE, XYZ, dump, parse, points_of, xyz_of
from vins_mission_tf import wire
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.ports import Input
from vins_mission_tf.samples import Cloud
from vins_mission_tf.wire.cloud import cloud, moved_cloud

TURN, SHIFT = Scipy.from_euler("xyz", [10, -70, 130], degrees=True), (30.0, -4.0, 2.0)
X = Pose(SHIFT, Rotation.from_xyzw(*TURN.as_quat()))
NORMAL = ("normal_x", "normal_y", "normal_z")


def layout(size, **fields):
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": [*fields], "formats": formats, "offsets": offsets, "itemsize": size})


FLOATS = {"x": ("<f4", 0), "y": ("<f4", 4), "z": ("<f4", 8)}
NORMALS = {name: ("<f4", 16 + 4 * index) for index, name in enumerate(NORMAL)}
LAYOUTS = {
    "livox": (layout(26, **FLOATS, tag=("u1", 16), timestamp=("<f8", 18)), (1, 20_000), 0),
    "fast-lio": (layout(48, **FLOATS, **NORMALS, intensity=("<f4", 32)), (1, 900), 0),
    "organised": (layout(20, **FLOATS, rgb=("<f4", 16)), (50, 424), 7),
    "doubles": (layout(25, z=("<f8", 1), x=("<f8", 9), y=("<f8", 17)), (9000, 1), 0),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_only_the_frame_and_the_vectors_change(name):
    dtype, shape, padding = LAYOUTS[name]
    draw = np.random.default_rng(1)
    before = points_of(draw.uniform(-50, 50, (*shape, 3)), dtype)
    for other in set(dtype.names) - set("xyz"):
        before[other] = draw.uniform(0, 200, shape)
    for frame, new in (("lidar", "mission"), ("a", "uav12/mission"), ("a/longer/name", "M")):
        sample = cloud(dump(5, frame, before, padding))
        message, after = parse(moved_cloud(new)((sample, X)), dtype)
        assert (sample.frame, message.header.frame_id, message.is_dense) == (frame, new, True)
        expected = TURN.apply(xyz_of(before).reshape(-1, 3)) + SHIFT
        assert_allclose(xyz_of(after).reshape(-1, 3), expected, atol=1e-4)
        for other in set(dtype.names) - {*"xyz", *NORMAL}:
            assert (after[other] == before[other]).all()
    if NORMAL[0] in dtype.names:
        assert_allclose(xyz_of(after, NORMAL)[0], TURN.apply(xyz_of(before, NORMAL)[0]), atol=1e-3)


def test_a_ray_with_no_return_does_not_become_an_obstacle_at_the_sensor():
    before = points_of([(0, 0, 0), (0, 0, 1), (np.nan, 1, 1), (np.inf, np.inf, 0)])
    message, after = parse(moved_cloud("M")((cloud(dump(5, "F", before)), X)))
    assert np.isfinite(xyz_of(after)[0]).any(axis=1).tolist() == [False, True, False, False]
    assert not message.is_dense


def test_an_empty_cloud_passes():
    raw = dump(5, "F", points_of([(1, 2, 3)]), fields=[], width=0, data=np.zeros(0, np.uint8))
    assert parse(moved_cloud("M")((cloud(raw), X)))[0].width == 0


def test_a_bad_cloud_is_dropped_with_its_reason():
    port = Input("", "", Cloud, lambda *_: pytest.fail("it was delivered"))
    receive, points = wire.receiver(port, MSGTYPE), points_of(np.ones((2, 5, 3)))
    for changes in ({"width": 6}, {"height": 2**31}, {"point_step": 8}, {"row_step": 61}):
        receive(dump(5, "F", points, **changes), 0)
        assert port.trouble == "its sizes do not match its data"
    integers = points_of([(1, 2, 3)], [(name, "<u2") for name in XYZ.names])
    for raw in (dump(5, "F", integers), dump(5, "F", points, is_bigendian=True)):
        receive(raw, 0)
        assert "float fields" in port.trouble
    raw = dump(5, "F", points)
    for length in range(len(raw)):
        receive(raw[:length], 0)

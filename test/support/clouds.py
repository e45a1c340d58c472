"""PointCloud2 messages, written and read by rosbags and numpy."""

import numpy as np
from rosbags.typesys import Stores, get_typestore

STORE, MSGTYPE = get_typestore(Stores.ROS2_JAZZY), "sensor_msgs/msg/PointCloud2"
DATATYPES = {"|u1": 2, "<u2": 4, "<u4": 6, "<f4": 7, "<f8": 8}
XYZ = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4")])


def points_of(xyz, dtype=XYZ):
    points = np.zeros(np.shape(xyz)[:-1], dtype)
    for index, name in enumerate("xyz"):
        points[name] = np.asarray(xyz)[..., index]
    return np.atleast_2d(points)


def xyz_of(points, names="xyz"):
    return np.stack([points[name] for name in names], axis=-1)


def dump(stamp, frame, points, padding=0, **changes):
    """`padding` is the number of bytes after each row."""
    make, (height, width) = STORE.types, points.shape
    rows = np.pad(points.view(np.uint8).reshape(height, -1), ((0, 0), (0, padding)))
    time = make["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
    fields = {
        "header": make["std_msgs/msg/Header"](time, frame),
        "height": height,
        "width": width,
        "fields": [
            make["sensor_msgs/msg/PointField"](name, offset, DATATYPES[dtype.str], 1)
            for name, (dtype, offset) in points.dtype.fields.items()
        ],
        "is_bigendian": False,
        "point_step": points.itemsize,
        "row_step": rows.shape[1],
        "data": rows.ravel(),
        "is_dense": True,
    }
    return bytes(STORE.serialize_cdr(make[MSGTYPE](**fields | changes), MSGTYPE))


def parse(raw, dtype=XYZ):
    """The message, and its points."""
    m = STORE.deserialize_cdr(raw, MSGTYPE)
    return m, np.ndarray((m.height, m.width), dtype, m.data, 0, (m.row_step, m.point_step))

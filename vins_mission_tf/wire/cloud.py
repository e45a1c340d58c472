"""Point clouds. Only the header and the coordinates are read; every other byte is passed on."""

from collections.abc import Callable
from functools import partial
from struct import Struct

import numpy as np

from ..errors import MessageError
from ..geometry import Pose
from ..samples import Cloud, Field, FramedPose, Odometry
from . import decode
from .cdr import Writer, align, read_frame, read_header, read_string

MSGTYPE = "sensor_msgs/msg/PointCloud2"
FLOATS = {7: "<f4", 8: "<f8"}  # by PointField's `datatype`
POSITION, NORMAL = ("x", "y", "z"), ("normal_x", "normal_y", "normal_z")
BLOCK = 8192  # points; so many stay in the processor's cache, which is three times as fast

_SIZES, _FIELD, _STEPS = Struct("<III"), Struct("<IB3xI"), Struct("<?3xIII")
_HAS_CHILD = (decode.odometry, decode.transform_stamped)


def framed_pose(read: Callable[[bytes], Odometry], raw: bytes) -> FramedPose:
    sample = read(raw)
    world, end = read_frame(raw)
    child = read_frame(raw, end)[0] if read in _HAS_CHILD else ""
    return FramedPose(sample.stamp, sample.pose, world, child)


def cloud(raw: bytes) -> Cloud:
    stamp, end = read_header(raw)
    start = align(end, 4)
    height, width, count = _SIZES.unpack_from(raw, start)
    at, floats = start + _SIZES.size, {}
    for _ in range(count):
        name, at = read_string(raw, at)
        offset, datatype, _ = _FIELD.unpack_from(raw, at := align(at, 4))
        at += _FIELD.size
        if datatype in FLOATS and name in POSITION + NORMAL:
            floats[name] = offset, FLOATS[datatype]
    big_endian, point_step, row_step, size = _STEPS.unpack_from(raw, at)
    at += _STEPS.size
    if big_endian or not (floats.keys() >= set(POSITION) or height * width == 0):
        raise MessageError("its points have no little-endian float fields x, y and z")
    # Some drivers leave `row_step` at zero.
    row_step = max(row_step, width * point_step) if height > 1 else width * point_step
    fits = all(offset + np.dtype(kind).itemsize <= point_step for offset, kind in floats.values())
    if not (fits and height * row_step <= size < len(raw) - at):
        raise MessageError("its sizes do not match its data")
    fields = {name: Field(at - start + offset, kind) for name, (offset, kind) in floats.items()}
    frame = read_frame(raw)[0]
    body = memoryview(raw)[start : at + size + 1]
    return Cloud(stamp, frame, body, (height, width), (row_step, point_step), fields)


def moved_cloud(frame: str) -> Callable[[tuple[Cloud, Pose]], bytes]:
    """Takes a cloud, and the pose of its frame in `frame`."""

    def encode(sample: tuple[Cloud, Pose]) -> bytes:
        cloud, X = sample
        header = Writer().header(cloud.stamp, frame).put("0I").bytes()
        message = bytearray().join((header, cloud.body))
        body = memoryview(message)[len(header) :]
        if all(cloud.shape):
            if _move(body, cloud, POSITION, X, no_return=np.nan):
                message[-1] = False  # `is_dense`
            if cloud.fields.keys() >= set(NORMAL):
                _move(body, cloud, NORMAL, Pose(R=X.R), no_return=0.0)
        return bytes(message)

    return encode


def _move(
    body: memoryview, cloud: Cloud, names: tuple[str, ...], X: Pose, no_return: float
) -> bool:
    """Moves the vectors in place. Drivers mark a ray with no return by zeros; true if any did."""
    columns = [
        np.ndarray(cloud.shape, field.dtype, body, field.offset, cloud.strides)
        for field in (cloud.fields[name] for name in names)
    ]
    matrix, (height, width) = X.matrix()[:3].astype(columns[0].dtype), cloud.shape
    rows, any_zero = max(BLOCK // width, 1), False
    for row in range(0, height, rows):
        for start in range(0, width, BLOCK):
            block = [column[row : row + rows, start : start + BLOCK] for column in columns]
            before = np.array(block, matrix.dtype).reshape(3, -1)
            with np.errstate(all="ignore"):
                after = matrix[:, :3] @ before
                after += matrix[:, 3:]
            if not (returned := before.any(axis=0)).all():
                after[:, ~returned], any_zero = no_return, True
            for column, values in zip(block, after, strict=True):
                column[:] = values.reshape(column.shape)
    return any_zero


DECODERS: decode.Decoders = {
    Cloud: {MSGTYPE: cloud},
    FramedPose: {
        msgtype: partial(framed_pose, read) for msgtype, read in decode.DECODERS[Odometry].items()
    },
}
ENCODERS = {MSGTYPE: moved_cloud}

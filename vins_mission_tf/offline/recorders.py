"""Connects a replay's outputs to its bag and its tables."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

from .. import wire
from ..chains.chain import Every
from ..chains.pico import PicoChain
from ..chains.static_frames import mount_frames, static_tf_output
from ..geometry.vector import ZERO
from ..ports import Output
from ..samples import SECOND, Odometry, Transforms
from ..vr_samples import JOINTS
from .bags import BagWriter
from .host import ReplayHost
from .tables import ODOMETRY_COLUMNS, POSE_COLUMNS, TRAJECTORY, Table

# These are written less often: they only serve rviz2, and each path repeats the whole flight.
DISPLAY_PERIODS_NS = {
    "nav_msgs/msg/Path": 5 * SECOND,
    "visualization_msgs/msg/MarkerArray": SECOND // 3,
}
XYZ, AXES = ("x", "y", "z"), ("ax", "ay", "az")


def record_bag(host: ReplayHost, bag: BagWriter, start: int) -> None:
    def recorder(port: Output[Any]) -> Callable[[Any], None]:
        write = bag.topic(port.topic, port.msgtype, port.delivery)
        encode = wire.encoder(port)
        return lambda sample: write(host.now, encode(sample))

    def at_most_every(period: int) -> Callable[[], bool]:
        timer = Every(period)
        return lambda: timer.due(host.now)

    for port in host.outputs:
        host.listen(port, recorder(port))
        if port.msgtype in DISPLAY_PERIODS_NS:
            port.wanted = at_most_every(DISPLAY_PERIODS_NS[port.msgtype])
    first = host.chains[0]
    if not isinstance(first, PicoChain) and (frames := mount_frames(first.settings)):
        host.now = start
        recorder(static_tf_output())(Transforms.of(start, frames))


def record_tables(host: ReplayHost, stack: ExitStack, folder: Path) -> dict[str, Table]:
    """By file name. A VR device's table is created with its first row."""
    settings = host.chains[0].settings
    tables: dict[str, Table] = {}

    def table(file: str, columns: Sequence[str], plotted: Sequence[str] = ()) -> Table:
        if file not in tables:
            tables[file] = Table(stack, folder / file, columns, plotted, file.endswith(".tum"))
        return tables[file]

    def odometry_rows(file: str, twist_in_body: bool) -> Callable[[Odometry], None]:
        add = table(file, ODOMETRY_COLUMNS, (*XYZ, "vx", "vy", "vz")).add

        def add_row(sample: Odometry) -> None:
            (p, R), v = sample.pose, sample.linear or ZERO
            add(sample.stamp, p + R + (R.apply(v) if twist_in_body else v))

        return add_row

    def connect(name: str, port: Output[Any]) -> None:
        group, _, leaf = name.partition("/")
        if name == "mission/odometry":
            tum = table(TRAJECTORY, POSE_COLUMNS)
            host.listen(port, odometry_rows("odometry.csv", twist_in_body=True))
            host.listen(port, lambda s: tum.add(s.stamp, s.pose.p + s.pose.R))
        elif name == "mission/fast_odometry":
            in_body = settings.fast_odometry.twist_in == "body"
            host.listen(port, odometry_rows("fast_odometry.csv", in_body))
        elif leaf.endswith("/acceleration"):
            add = table(f"{leaf.partition('/')[0]}.csv", AXES, AXES).add
            host.listen(port, lambda s: add(s.stamp, s.linear))
        elif group == "pico" and leaf in JOINTS:
            columns = [f"{joint}_{column}" for joint in JOINTS[leaf] for column in POSE_COLUMNS]
            file = f"pico_{leaf}.csv"
            host.listen(port, lambda s: table(file, columns).add(s.stamp, chain(*s.rows)))
        elif group == "pico" and port.msgtype.endswith("PoseStamped"):
            file = f"pico_{leaf}.csv"
            host.listen(port, lambda s: table(file, POSE_COLUMNS, XYZ).add(s.stamp, chain(*s.pose)))

    for port in host.outputs:
        connect(port.topic.removeprefix(settings.resolve("")), port)
    return tables

"""`simulate`: a flight as a bag, its parameter file and its truth."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ...geometry import Pose, Rotation
from ...geometry.vector import ZERO
from ...samples import SECOND, Attitude, Imu, StampedPose, nanoseconds
from ...wire import encode
from ...wire.cdr import ENCAPSULATION, Writer
from ..bags import BagWriter
from ..files import output_folder
from ..progress import with_progress
from ..tables import ODOMETRY_COLUMNS, Table
from . import sensors
from .faults import inject
from .flight import Flight

TRUTH_RATE, ARMED_RATE, LOCAL_POSE_RATE = 50, 2, 25  # Hz
ARMED, LOCAL_POSE = "/mavros/state", "/mavros/local_position/pose"
LIDAR_IMU = "/lidar/imu"
IMU = "sensor_msgs/msg/Imu"
_UNKNOWN, _ABSENT = (0.0,) * 9, (-1.0,) + (0.0,) * 8


def imu_encoder(frame: str) -> Callable[[Imu | Attitude], bytes]:
    pack, names = encode.stamped(37, frame)

    def encode_imu(sample: Imu | Attitude) -> bytes:
        if isinstance(sample, Imu):
            values = (*Rotation(), *_ABSENT, *sample.rate, *_UNKNOWN, *sample.force, *_UNKNOWN)
        else:
            values = (*sample.R_AB, *_UNKNOWN, *ZERO, *_ABSENT, *ZERO, *_ABSENT)
        return pack(ENCAPSULATION, *divmod(sample.stamp, SECOND), names, *values)

    return encode_imu


ENCODERS: dict[str, tuple[str, Callable[[Any], bytes]]] = {
    sensors.ODOMETRY: ("nav_msgs/msg/Odometry", encode.odometry("world", "world")),
    sensors.ATTITUDE: (IMU, imu_encoder("base_link")),
    sensors.FLIGHT_IMU: (IMU, imu_encoder("base_link")),
    sensors.CAMERA_IMU: (IMU, imu_encoder("camera_imu_optical_frame")),
}
# A Bool in place of mavros_msgs/State, so that the bag plays without that package.
AUTOPILOT_ENCODERS: dict[str, tuple[str, Callable[[Any], bytes]]] = {
    ARMED: ("std_msgs/msg/Bool", lambda armed: Writer().put("?", armed).bytes()),
    LOCAL_POSE: ("geometry_msgs/msg/PoseStamped", encode.pose_stamped("map")),
}


def _numbers(count: int, values: Callable[[Any], Sequence[float]]) -> Callable[[Any], bytes]:
    """Encodes a header and then that many doubles, of which a sample fills the first."""
    pack, names = encode.stamped(count, "")

    def encode_numbers(sample: Any) -> bytes:
        filled = (*values(sample), *(0.0,) * count)[:count]
        return pack(ENCAPSULATION, *divmod(sample.stamp, SECOND), names, *filled)

    return encode_numbers


# A fix's status lies in the padding after the empty name, and zero is a 3D fix.
WITNESS_ENCODERS: dict[str, tuple[str, Callable[[Any], bytes]]] = {
    sensors.PRESSURE: ("sensor_msgs/msg/FluidPressure", _numbers(2, lambda s: (s.pressure,))),
    sensors.FIX: (
        "sensor_msgs/msg/NavSatFix",
        _numbers(13, lambda s: (*s.place, 0.0, s.accuracy**2)),
    ),
    sensors.GROUND_SPEED: ("geometry_msgs/msg/TwistStamped", _numbers(6, lambda s: s.velocity)),
    sensors.BACKUP: ENCODERS[sensors.ODOMETRY],
}


def _autopilot(flight: Flight) -> sensors.Streams:
    """It is armed while its motors run, and its own estimate is the truth."""

    def stream(rate: int, sample: Callable[[int, float], object]) -> sensors.Stream:
        for index in range(round(flight.duration * rate)):
            stamp = sensors.EPOCH + index * SECOND // rate
            yield stamp + sensors.LINK_LATENCY, sample(stamp, index / rate)

    return {
        ARMED: stream(ARMED_RATE, lambda _, t: flight.motors_on(t)),
        LOCAL_POSE: stream(LOCAL_POSE_RATE, lambda stamp, t: StampedPose(stamp, flight.pose(t))),
    }


def simulate(flight: Flight, out: Path, faults: Sequence[tuple[str, float]] = ()) -> None:
    """Each fault is a name, and the second of the flight at which it begins."""
    encoders = ENCODERS | (WITNESS_ENCODERS if flight.witnesses else {})
    streams = sensors.streams(flight, encoders)
    for name, seconds in faults:
        streams = inject(
            streams, name, sensors.EPOCH + nanoseconds(seconds), flight.gravity_aligned
        )
    streams, encoders = streams | _autopilot(flight), encoders | AUTOPILOT_ENCODERS
    end = sensors.EPOCH + nanoseconds(flight.duration)
    with output_folder(out, "simulate") as folder, ExitStack() as stack:
        write_settings(flight, folder)
        _write_truth(flight, Table(stack, folder / "truth.csv", ODOMETRY_COLUMNS))
        bag = stack.enter_context(BagWriter(folder / "bag"))
        names = {sensors.CAMERA_IMU: LIDAR_IMU} if flight.sensor else {}
        writers = {
            topic: bag.topic(names.get(topic, topic), msgtype)
            for topic, (msgtype, _) in encoders.items()
        }
        messages = with_progress(sensors.in_order(streams), "simulate", sensors.EPOCH, end)
        for topic, receipt, sample in messages:
            writers[topic](receipt, encoders[topic][1](sample))


def _write_truth(flight: Flight, table: Table) -> None:
    X_MA = Pose(R=Rotation.from_yaw(-flight.start_yaw))
    for index in range(round(flight.duration * TRUTH_RATE) + 1):
        t = index / TRUTH_RATE
        p, R = X_MA @ flight.pose(t)
        table.add(sensors.EPOCH + nanoseconds(t), p + R + X_MA.R.apply(flight.velocity(t)))


def write_settings(flight: Flight, folder: Path) -> None:
    """`params.yaml`, and for VINS the `vins.yaml` that it names."""
    if flight.sensor:
        source = f"pose_of: sensor\n      gravity_aligned: {str(flight.gravity_aligned).lower()}"
        imu = f"topic: {LIDAR_IMU}\n      units: g"
    else:
        source, imu = "config: vins.yaml\n      pose_of: body", f"topic: {sensors.CAMERA_IMU}"
        X_SC = sensors.X_CI.inverse().matrix().round(9).ravel().tolist()
        (folder / "vins.yaml").write_text(
            f"%YAML:1.0\n\nimu: {int(flight.gravity_aligned)}\nestimate_extrinsic: 0\ntd: 0.0\n\n"
            f"body_T_cam0: !!opencv-matrix\n  rows: 4\n  cols: 4\n  dt: d\n  data: {X_SC}\n"
        )
    (folder / "params.yaml").write_text(
        f"""/**:
  ros__parameters:
    vins:
      topic: {sensors.ODOMETRY}
      {source}
    attitude:
      topic: {sensors.ATTITUDE}
    flight_imu:
      topic: {sensors.FLIGHT_IMU}
    camera_imu:
      {imu}
    mount:
      xyz: {list(flight.mount_xyz)}
      rpy_deg: {list(flight.mount_rpy_deg)}
"""
        + f"    backup:\n      topic: {sensors.BACKUP}\n" * flight.witnesses
    )

"""What the aircraft of a shipped rig file publishes, with a mount that the file does not know."""

from dataclasses import replace

from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.geometry.conventions import G
from vins_mission_tf.geometry.vector import scale
from vins_mission_tf.offline.bags import BagWriter
from vins_mission_tf.offline.simulation import in_order, sensors, streams
from vins_mission_tf.offline.simulation.write import ENCODERS
from vins_mission_tf.ports import Delivery
from vins_mission_tf.settings import Rig, load_settings
from vins_mission_tf.settings.link import AutopilotLink

MOUNT = {"mount.xyz": (0.2, 0.06, -0.08), "mount.rpy_deg": (0, 20, 0)}
BOOL, DISARMED = "std_msgs/msg/Bool", b"\x00\x01\x00\x00\x00"


def record(bag, rig_file, motion, topics):
    """Writes those of the aircraft's topics that are asked for.

    Standard messages stand in for PX4's and MAVROS's own, whose packages may not be installed.
    """
    settings = load_settings(rig_file)
    if not settings.mount.from_vins:
        settings = load_settings(rig_file, MOUNT)
    published = {
        settings.resolve(topic): source for topic, source in _sources(settings, motion) if topic
    }
    recorded = {topic: stream for topic, (_, stream) in published.items() if topic in topics}
    with BagWriter(bag) as writer:
        if (armed := settings.resolve(AutopilotLink.from_settings(settings).armed_topic)) in topics:
            recorded[armed] = [(sensors.EPOCH + n * 10**8, DISARMED) for n in range(10)]
            published[armed] = (BOOL, bytes), None
        for topic, receipt, sample in in_order(recorded):
            (msgtype, encode), _ = published[topic]
            writer.topic(topic, msgtype, Delivery.RELIABLE)(receipt, encode(sample))


def _sources(settings, motion):
    """Each topic, with its message type and encoder, and its samples."""
    rig = Rig.from_settings(settings)

    def mounted(kind, X_BS):
        lidar = replace(
            motion,
            sensor=True,
            mount_xyz=X_BS.p,
            mount_rpy_deg=X_BS.R.rpy_deg(),
            gravity_aligned=rig.gravity_aligned,
        )
        return streams(lidar, [kind])[kind]

    def imu(X_BI, units):
        factor = 1.0 if units == "g" else G
        samples = mounted(sensors.CAMERA_IMU, X_BI)
        scaled = ((time, s._replace(force=scale(s.force, factor))) for time, s in samples)
        return ENCODERS[sensors.CAMERA_IMU], scaled

    poses = ((t, s._replace(linear=None)) for t, s in mounted(sensors.ODOMETRY, rig.X_SB.inverse()))
    yield settings.vins.topic, (ENCODERS[sensors.ODOMETRY], poses)
    yield settings.attitude.topic, (ENCODERS[sensors.ATTITUDE], mounted(sensors.ATTITUDE, Pose()))
    X_BI = Pose(R=Rotation.from_rpy_deg(180 * (settings.flight_imu.axes == "frd"), 0, 0))
    yield settings.flight_imu.topic, imu(X_BI, "m/s²")
    if rig.X_BI:
        yield rig.camera_imu_topic, imu(rig.X_BI, settings.camera_imu.units)

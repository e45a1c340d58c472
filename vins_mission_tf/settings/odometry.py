"""What each odometry is, physically, and the topics of the other witnesses."""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple

from ..errors import InputError
from ..geometry import Pose
from .link import AutopilotLink, Link
from .rig import Rig
from .schema import Settings
from .sources import Mount, SourceTwistAxes, Vins


@dataclass(frozen=True)
class OdometrySpec:
    """`section` holds its parameters. The other fields are theirs, or those of `Rig`."""

    section: str
    topic: str
    X_SB: Pose
    level: bool
    fixed_world: bool
    time_offset: float
    twist_in: SourceTwistAxes | None
    local_orientation_covariance: bool
    max_step: float
    max_speed: float


def odometry_specs(settings: Settings, rig: Rig) -> list[OdometrySpec]:
    """That of `vins.topic`, and then the backup's if there is one."""
    specs, backup = [_spec("vins", settings, rig)], settings.backup
    if not backup.topic:
        return specs
    link = AutopilotLink.from_settings(settings)
    taken = {settings.vins.topic: "vins.topic", link.pose_topic: "the autopilot's echo of our feed"}
    for topic, owner in taken.items():
        if settings.resolve(topic) == settings.resolve(backup.topic):
            raise settings.error("backup.topic", f"is {owner}, and so no second opinion")
    shared = {key.name for key in fields(Vins)} & {key.name for key in fields(backup)}
    p, R = rig.X_B_LINK or (settings.mount.xyz, None)
    mount = Mount(backup.xyz or p, backup.rpy_deg or (R and R.rpy_deg()))
    vins = Vins(**{key: getattr(backup, key) for key in shared})
    # The camera's IMU belongs to the first odometry's rig.
    own = replace(settings, vins=vins, mount=mount).changed({"camera_imu.topic": ""})
    try:
        return [*specs, _spec("backup", own, Rig.from_settings(own))]
    except InputError as error:
        text = str(error).replace(" vins.", " backup.").replace(" mount.rpy", " backup.rpy")
        raise InputError(text) from None


def _spec(section: str, settings: Settings, rig: Rig) -> OdometrySpec:
    vins, guard = settings.vins, settings.guard
    return OdometrySpec(
        section,
        vins.topic,
        rig.X_SB,
        rig.gravity_aligned,
        vins.fixed_world,
        rig.time_offset,
        vins.twist_in,
        rig.local_orientation_covariance,
        guard.max_step,
        guard.max_speed,
    )


class WitnessTopics(NamedTuple):
    """An empty topic is off."""

    pressure: str = ""
    fix: str = ""
    ground_speed: str = ""
    """MAVROS sends the receiver's velocity apart from its fix."""
    landed: str = ""


_USUAL = {
    Link.MAVROS: WitnessTopics(
        "imu/static_pressure", "global_position/raw/fix", landed="extended_state"
    ),
    Link.PX4_DDS: WitnessTopics(fix="out/vehicle_gps_position", landed="out/vehicle_land_detected"),
    Link.ARDUPILOT_DDS: WitnessTopics(fix="navsat"),
}


def witness_topics(settings: Settings) -> WitnessTopics:
    link, barometer, gnss = AutopilotLink.from_settings(settings), settings.barometer, settings.gnss
    leaves = _USUAL[link.kind] if link.kind else WitnessTopics()
    usual = WitnessTopics(*(leaf and f"{link.root}/{leaf}" for leaf in leaves))
    fix = usual.fix if gnss.topic is None else gnss.topic
    return WitnessTopics(
        usual.pressure if barometer.topic is None else barometer.topic,
        fix,
        fix.removesuffix("fix") + "gps_vel" if fix.endswith("/raw/fix") else "",
        usual.landed,
    )

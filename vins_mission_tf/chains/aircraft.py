"""Which of the aircraft's chains the settings turn on."""

from ..settings import Rig, Settings
from .alignment import AlignmentChain
from .chain import Chain
from .imu import ImuChain
from .sensing.sensors import Sensors


def mission_chains(settings: Settings) -> list[Chain]:
    rig = Rig.from_settings(settings)
    sensors = Sensors(settings, rig)
    chains: list[Chain] = []
    if settings.vins.topic:
        chains.append(AlignmentChain(settings, rig, sensors))
    if settings.attitude.topic and sensors.imus:
        chains.append(ImuChain(settings, rig, sensors))
    return chains

"""Which of the aircraft's chains the settings turn on."""

from ..settings import Rig, Settings
from .alignment import AlignmentChain
from .chain import Chain
from .imu import ImuChain
from .sensors import imu_specs


def mission_chains(settings: Settings) -> list[Chain]:
    rig = Rig.from_settings(settings)
    chains: list[Chain] = []
    if settings.vins.topic:
        chains.append(AlignmentChain(settings, rig))
    if settings.attitude.topic and imu_specs(settings, rig):
        chains.append(ImuChain(settings, rig))
    return chains

"""Samples on one steady clock, and what the aircraft is doing."""

from .front_end import ImuFrontEnd, RestReport
from .preintegration import MAX_GAP, Inertial, InertialTrack
from .spec import ImuSpec, imu_specs

__all__ = [
    "MAX_GAP",
    "ImuFrontEnd",
    "ImuSpec",
    "Inertial",
    "InertialTrack",
    "RestReport",
    "imu_specs",
]

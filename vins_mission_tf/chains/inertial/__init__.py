"""The one front end of every IMU: its trust, gaps, clipping, noise, stillness and biases."""

from .front_end import ImuFrontEnd, RestReport
from .spec import ImuSpec, imu_specs
from .track import MAX_GAP, Inertial, InertialTrack

__all__ = [
    "MAX_GAP",
    "ImuFrontEnd",
    "ImuSpec",
    "Inertial",
    "InertialTrack",
    "RestReport",
    "imu_specs",
]

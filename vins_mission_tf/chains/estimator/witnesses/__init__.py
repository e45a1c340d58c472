"""What can see a fault that is too slow for an IMU. Each witness is one file of one shape."""

from .barometer import Barometer
from .drag import Drag
from .gnss import Gnss
from .second_odometry import SecondHeight, SecondVelocity
from .witness import Witness

__all__ = ["Barometer", "Drag", "Gnss", "SecondHeight", "SecondVelocity", "Witness"]

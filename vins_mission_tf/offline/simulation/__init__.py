"""A simulated flight: its truth, what its sensors would send, and faults to put in."""

from .faults import FAULTS, inject
from .flight import Flight
from .sensors import Streams, in_order, streams
from .write import simulate

__all__ = ["FAULTS", "Flight", "Streams", "in_order", "inject", "simulate", "streams"]

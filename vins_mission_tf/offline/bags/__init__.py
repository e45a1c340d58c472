"""Reads bags of every kind as CDR bytes, and writes ROS 2 bags. rosbags is imported only on use."""

from .part import Part
from .recording import Recording, open_bag
from .writer import BagWriter

__all__ = ["BagWriter", "Part", "Recording", "open_bag"]

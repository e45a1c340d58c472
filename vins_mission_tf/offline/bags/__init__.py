"""Reads bags of every kind as CDR bytes, and writes ROS 2 bags.

rosbags is imported only where it is used. A plain sqlite3 bag is read without it, and a command
starts sooner.
"""

from .part import Part
from .recording import Recording, open_bag
from .writer import BagWriter

__all__ = ["BagWriter", "Part", "Recording", "open_bag"]

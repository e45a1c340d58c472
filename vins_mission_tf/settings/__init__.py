"""Each parameter declared once, and the files that users give them in."""

from .loader import load_settings
from .rig import Rig
from .schema import Settings

__all__ = ["Rig", "Settings", "load_settings"]

"""All that passes between us and the autopilot in its own local frame, L."""

from .autopilot import Autopilot
from .following import Finding, Following

__all__ = ["Autopilot", "Finding", "Following"]

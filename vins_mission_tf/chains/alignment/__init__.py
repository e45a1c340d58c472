"""The position chain: odometry in, the aircraft in the mission frame out."""

from .chain import AlignmentChain

__all__ = ["AlignmentChain"]

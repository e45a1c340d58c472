"""The Pico chain: VR poses in, the same in a robot's axes out."""

from .chain import PicoChain

__all__ = ["PicoChain"]

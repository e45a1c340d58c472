"""The acceleration chain: specific force in, the aircraft's acceleration out."""

from .chain import ImuChain

__all__ = ["ImuChain"]

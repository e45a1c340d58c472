"""`check`: finds the mistake in a user's frames from a recording, and says what to type instead."""

from .check import Verdict, check
from .findings import Finding
from .proposal import propose
from .rewrite import write_parameters

__all__ = ["Finding", "Verdict", "check", "propose", "write_parameters"]

"""`check`: finds the mistake in a user's frames from a recording, and says what to type instead."""

from .check import Verdict, check
from .corrected_copy import write_corrected_copy
from .findings import Finding
from .proposal import propose

__all__ = ["Finding", "Verdict", "check", "propose", "write_corrected_copy"]

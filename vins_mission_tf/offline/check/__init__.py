"""`check`: finds the mistake in a user's frames from a recording, and says what to type instead."""

from .check import check
from .corrected_copy import write_corrected_copy
from .findings import Finding, Kind
from .proposal import propose
from .verdict import Measured, Verdict

__all__ = ["Finding", "Kind", "Measured", "Verdict", "check", "propose", "write_corrected_copy"]

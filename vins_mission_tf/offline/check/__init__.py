"""`check`: finds the mistake in a user's frames from a recording, and says what to type instead."""

from .check import check
from .corrected_copy import write_corrected_copy
from .findings import Finding, Kind
from .log import LogCheck, check_log
from .proposal import propose
from .verdict import Measured, Verdict

__all__ = [
    "Finding",
    "Kind",
    "LogCheck",
    "Measured",
    "Verdict",
    "check",
    "check_log",
    "propose",
    "write_corrected_copy",
]

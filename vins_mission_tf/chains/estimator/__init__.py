"""Tests the odometry against the IMUs, and predicts. docs/monitor.md derives the filter."""

from .faults import Doubt, Fault
from .monitor import Monitor
from .predictor import Motion, Predictor
from .recovery import Source

__all__ = ["Doubt", "Fault", "Monitor", "Motion", "Predictor", "Source"]

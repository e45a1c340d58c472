"""Judges each odometry against the IMUs and the other witnesses. docs/monitor.md derives it."""

from .changeover import Choice
from .estimator import Estimator
from .hold import GAP, Doubt, Hold
from .predictor import Predictor
from .track import Track

__all__ = ["GAP", "Choice", "Doubt", "Estimator", "Hold", "Predictor", "Track"]

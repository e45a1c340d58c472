"""`replay --truth`: the published path against motion capture or RTK."""

from .compare import ERRORS, TRUTH, compare_with_truth
from .source import read_truth

__all__ = ["ERRORS", "TRUTH", "compare_with_truth", "read_truth"]

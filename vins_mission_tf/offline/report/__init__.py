"""Self-contained pages: the flight report and the teaching figures."""

from .flight import flight_report
from .observer import Observer

__all__ = ["Observer", "flight_report"]

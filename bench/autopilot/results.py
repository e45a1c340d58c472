"""What is to be flown, what came of it, and the table."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple


class Flight(NamedTuple):
    autopilot: str
    binary: str
    parameters: dict
    pose_frame: str
    feed: str
    case: str
    heading_deg: int
    agent: str | None
    wind: float
    gnss: bool
    radio: bool
    by_hand: bool
    settings: dict
    real_time: bool
    scale: float
    number: int = 0
    """Tells aircraft on one network apart. 0 flies alone."""

    @property
    def namespace(self):
        return f"uav{self.number}" if self.number else ""

    @property
    def yaw(self):
        return math.radians(90 - self.heading_deg)

    @property
    def name(self):
        return f"{self.autopilot}-{self.feed}-{self.case}-{self.heading_deg}"


class Result(NamedTuple):
    case: str
    ending: str
    error_m: float | None = None
    turn_deg: float | None = None
    silence_s: float | None = None
    frame_shift_m: float | None = None
    stopped_m: float | None = None
    back_s: float | None = None
    warnings: Sequence[str] = ()
    failsafe_m: float | None = None


MEASURES = {
    "error_m": ("Error, m", ".2f"),
    "turn_deg": ("Turn, °", ".0f"),
    "silence_s": ("Feed silent, s", ".1f"),
    "frame_shift_m": ("Fed frame moved, m", ".2f"),
    "stopped_m": ("Stopped at, m", ".1f"),
    "failsafe_m": ("Failsafe at, m", ".1f"),
    "back_s": ("Back after, s", ".1f"),
}


def table(flown):
    """Markdown, from pairs of a flight and a result: the median of all headings, and the worst."""
    groups = defaultdict(list)
    for flight, result in flown:
        groups[flight.autopilot, result.case, flight.feed].append(result)
    titles = [title for title, _ in MEASURES.values()]
    rows = [["Autopilot", "Case", "Feed", *titles, "Ends", "Warned"]]
    rows.append(["---"] * len(rows[0]))
    for key, results in groups.items():
        figures = [_spread(results, name, style) for name, (_, style) in MEASURES.items()]
        endings = _counted(result.ending for result in results)
        warned = sum(bool(result.warnings) for result in results)
        rows.append([*key, *figures, endings, f"{warned} of {len(results)}"])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _counted(texts):
    return ", ".join(f"{count} × {text}" for text, count in Counter(texts).items())


def _spread(results, name, style):
    values = [value for result in results if (value := getattr(result, name)) is not None]
    return f"{median(values):{style}} ({max(values):{style}})" if values else ""

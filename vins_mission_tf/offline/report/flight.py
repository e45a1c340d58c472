"""`report.html`: the verdict, its evidence, and the tables and plots of a replay."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from ...chains.mission.state import State
from ...geometry import Array
from ...samples import SECOND
from ..bound import describe_bound
from ..check.log_flight import describe_vision
from ..envelope import MAX_STEP_S, Envelope
from ..logs import Log
from ..summary import scope_of_verdict
from ..truth import ERRORS, TRUTH
from .figures import Band, Trace, axes, line, panel, path_figures
from .observer import AFTER_ALARM_NS, BEFORE_ALARM_NS, Alarm, Lines, Observer
from .page import LINE_COLOURS, Figure, render

MAX_ROWS = 500
PAUSE_SHADE, LOST_SHADE, ARMED_FILL = "#f0a020", "#d1343f", "rgba(14, 154, 167, 0.35)"
GAP_SHADES = {State.WAITING: "#8892a0", State.LOST: LOST_SHADE}
MAX_RATIO = 5.0  # a larger test ratio is drawn as this, so that the limit of 1 stays in view
RATIOS = "Each witness's test ratio: above 1, it disagrees"

Summary = Mapping[str, Any]
Panels = Iterator[tuple[str, list[Trace]]]


def flight_report(
    summary: Summary, tables: Mapping[str, Envelope], observer: Observer, log: Log | None
) -> str:
    """`tables` holds the replay's files by name."""
    start, length = summary["start"], summary["end"] - summary["start"]
    tables = {name: table for name, table in tables.items() if len(table.times)}
    figures: dict[str, Figure] = {}
    bands = _bands(summary, observer)

    def section(name: str, panels: Panels, span: Sequence[float] = (0, length)) -> dict[str, str]:
        """The titles of its figures, by their ids. Those of one name zoom together."""
        titles = {}
        for index, (title, traces) in enumerate(each for each in panels if each[1]):
            titles[f"{name}-{index}"] = title
            figures[f"{name}-{index}"] = panel(traces, bands, span)
        return titles

    alarms = []
    for index, alarm in enumerate(observer.alarms):
        t = alarm.event.stamp / SECOND - start
        span = max(t - BEFORE_ALARM_NS / SECOND, 0), t + AFTER_ALARM_NS / SECOND
        alarms.append((t, alarm.event, section(f"alarm{index}", _evidence(alarm, start), span)))
    autopilot = section("time-autopilot", _autopilot(observer, log, start))
    sections = {
        "Over time": section("time-flight", _flight(summary, tables, observer)),
        "The links": section("time-links", _links(observer, start)),
    }
    if paths := {
        n: t for n, t in tables.items() if n in ("odometry.csv", TRUTH) or n.startswith("pico")
    }:
        figures["path"], figures["above"] = path_figures(paths)
    return render(
        "flight.html",
        figures,
        summary=summary,
        scope=scope_of_verdict(summary),
        bound=summary["bound"] and describe_bound(summary["bound"]),
        vision=log and describe_vision(summary["log"]),
        texts=log.texts if log else [],
        autopilot=autopilot,
        alarms=alarms,
        sections=sections,
        max_rows=MAX_ROWS,
    )


def _bands(summary: Summary, observer: Observer) -> list[Band]:
    """One for each time without a pose."""
    bands = [
        (gap.start_ns / SECOND, gap.end_ns / SECOND, GAP_SHADES.get(gap.state, PAUSE_SHADE))
        for gap in (observer.watch.coverage.gaps if observer.watch else [])
    ]
    for device in summary["vr_devices"].values():
        bands += [(begin, end, LOST_SHADE) for begin, end in device["gaps"]]
    return [(a - summary["start"], b - summary["start"], c) for a, b, c in bands[:MAX_ROWS]]


def _thinned(t: Array, values: Array, max_step_s: float = MAX_STEP_S) -> Envelope | None:
    rows = np.isfinite(values).all(axis=1)
    envelope = Envelope([""] * values.shape[1], max_step_s)
    envelope.extend(t[rows], values[rows])
    return envelope if rows.any() else None


def _lines(lines: Lines, start: float, names: Sequence[str] = ()) -> list[Trace]:
    """Each of `names` keeps its colour from one panel to the next."""
    colours = dict(zip(names or lines, cycle(LINE_COLOURS)))
    return [line(table, 0, start, name, colours[name]) for name, table in lines.items()]


def _evidence(alarm: Alarm, start: float) -> Panels:
    ratios: Lines = {}
    places = Envelope([""] * 6, max_step_s=np.inf)
    for stamp, p_odometry, p_coast, by_witness in alarm.evidence:
        origin = alarm.evidence[0].p_coast * 2
        places.add(stamp / SECOND, *np.subtract(p_odometry + p_coast, origin))
        for witness, ratio in by_witness.items():
            table = ratios.setdefault(witness, Envelope([witness], np.inf))
            table.add(stamp / SECOND, min(ratio, MAX_RATIO))
    yield (
        "The odometry, and dotted our coast on the IMU: metres moved",
        axes(places, 0, start, "odometry") + axes(places, 3, start, "coast", dash="dot", width=2),
    )
    yield RATIOS, _lines(ratios, start)


def _autopilot(observer: Observer, log: Log | None, start: float) -> Panels:
    if observer.watch:
        both = observer.watch.autopilot.plot
        yield (
            "The feed, and dotted the autopilot's position (m)",
            axes(both, 0, start, "feed") + axes(both, 3, start, "autopilot", dash="dot", width=2),
        )
    if not log:
        return
    vision = _thinned(log.vision.t, log.vision.values[:, :3], 3 * log.vision.period())
    estimate = _thinned(log.estimate.t, log.estimate.values[:, :3], np.inf)
    yield (
        "The vision, and dotted the autopilot's position: east, north, up (m)",
        axes(vision, 0, start, "vision")
        + axes(estimate, 0, start, "autopilot", dash="dot", width=2),
    )
    fused = _thinned(log.fused.t, log.fused.values, np.inf)
    traces = [line(fused, 0, start, "fused", LINE_COLOURS[2], shape="hv")] if fused else []
    tested = log.innovation
    if log.fused.values.any() and (
        tests := _thinned(tested.t, tested.values.clip(0, MAX_RATIO), np.inf)
    ):
        names = "distance (m)", "test ratio"
        traces += [line(tests, i, start, name, LINE_COLOURS[i]) for i, name in enumerate(names)]
    yield (
        "Whether it fused the vision, and the vision's distance from the prediction, up to 5",
        traces,
    )


def _flight(summary: Summary, tables: Mapping[str, Envelope], observer: Observer) -> Panels:
    start = summary["start"]

    def of(file: str, first: int = 0) -> list[Trace]:
        return axes(tables.get(file), first, start)

    yield "Armed, and the frame count", _state_traces(summary, observer)
    yield "Position (m)", of("odometry.csv")
    yield "Heading: the yaw in the mission frame (°)", _yaw_traces(observer.yaw, start)
    yield f"{RATIOS}. The worst of each second", _lines(observer.ratios, start)
    yield "Error against the truth (m)", of(ERRORS)
    yield "Velocity (m/s)", of("fast_odometry.csv", 3) or of("odometry.csv", 3)
    yield "Acceleration, flight IMU (m/s²)", of("flight_imu.csv")
    yield "Acceleration, camera IMU (m/s²)", of("camera_imu.csv")
    yield "Difference from the autopilot's attitude (°)", _lines(observer.agreement, start)
    for file in tables:
        if file.startswith("pico"):
            yield f"{file.removesuffix('.csv')} (m)", of(file)


def _links(observer: Observer, start: float) -> Panels:
    topics = list(observer.rate | observer.delay)
    yield "Rate (Hz)", _lines(observer.rate, start, topics)
    yield "Delay, the worst of each second (ms)", _lines(observer.delay, start, topics)
    yield "Holes: the longest silence in each second (s)", _lines(observer.holes, start, topics)


def _yaw_traces(yaw: Envelope, start: float) -> list[Trace]:
    """The line breaks where the yaw wraps from 180° to −180°."""
    yaw.flush()
    yaw.gaps += yaw.times[:-1][np.abs(np.diff(yaw.values[:, 0])) > 180].tolist()
    return [line(yaw, 0, start, "yaw", LINE_COLOURS[0])] if len(yaw.times) else []


def _state_traces(summary: Summary, observer: Observer) -> list[Trace]:
    """Arming as 0 or 1, and the frame count. Each value holds until the next."""

    def steps(name: str, changes: Sequence[tuple[float, int]], **line: object) -> Trace:
        points = [(summary["start"], 0), *changes[:MAX_ROWS]]
        times, values = zip(*points, (summary["end"], points[-1][1]), strict=True)
        x = [t - summary["start"] for t in times]
        return {"x": x, "y": values, "name": name, "mode": "lines", "line": {"shape": "hv", **line}}

    traces = []
    if summary["armed"]:
        spans = summary["armed"]["spans"]
        changes = [change for begin, end in spans for change in ((begin, 1), (end, 0))]
        traces.append(
            steps("armed", changes, width=0) | {"fill": "tozeroy", "fillcolor": ARMED_FILL}
        )
    if observer.frame_counts:
        traces.append(steps("frame count", observer.frame_counts, color=LINE_COLOURS[0]))
    return traces

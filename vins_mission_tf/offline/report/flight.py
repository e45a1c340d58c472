"""`report.html`: the verdict, tables and plots of a replay."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import cycle
from typing import Any

import numpy as np

from ...chains.mission.state import State
from ...chains.pico.events import VrEvent
from ...samples import SECOND, EventKind
from ..coverage import Gap
from ..envelope import Envelope
from ..summary import BAG_EVENT, scope_of_verdict
from ..truth import ERRORS, TRUTH
from .observer import Observer
from .page import AXIS_COLOURS, LINE_COLOURS, Figure, packed, render

MAX_ROWS = 500
PANEL_HEIGHT = 190  # pixels
STATE_PANEL = "Armed, and the frame count"
PAUSE_SHADE, LOST_SHADE, ARMED_FILL = "#f0a020", "#d1343f", "rgba(14, 154, 167, 0.35)"
GAP_SHADES = {State.WAITING: "#8892a0", State.LOST: LOST_SHADE}
WARNING_KINDS = (
    EventKind.WARNING,
    BAG_EVENT,
    VrEvent.TRACKING_LOST.value,
    VrEvent.NO_TARGET.value,
)
MIN_PATH_SPAN = 0.1  # m; a smaller plot would show only noise
PLAIN_LINE = {"width": 1.2, "color": LINE_COLOURS[0]}
NO_MARGIN = dict.fromkeys("lrtb", 0)
MARGIN = {"l": 60, "r": 10, "t": 30, "b": 40}

Trace = dict[str, Any]
Summary = Mapping[str, Any]


def flight_report(
    summary: Summary, tables: Mapping[str, Envelope], observer: Observer, gaps: Sequence[Gap]
) -> str:
    """`tables` holds the replay's files by name."""
    tables = {name: table for name, table in tables.items() if len(table.times)}
    figures: dict[str, Figure] = {}
    if paths := {
        n: t for n, t in tables.items() if n in ("odometry.csv", TRUTH) or n.startswith("pico")
    }:
        figures["path"], figures["above"] = _path_figures(paths)
    if panels := {title: traces for title, traces in _panels(summary, tables, observer) if traces}:
        figures["series"] = _series_figure(panels, summary, gaps)
    warnings = sum(event["kind"] in WARNING_KINDS for event in summary["events"])
    return render(
        "flight.html",
        figures,
        summary=summary,
        scope=scope_of_verdict(summary),
        warnings=warnings,
        max_rows=MAX_ROWS,
    )


def _with_breaks(table: Envelope, values: Any) -> Any:
    """With a NaN after each hole, so that no line is drawn across it."""
    return np.insert(values, np.flatnonzero(np.isin(table.times, table.gaps)) + 1, np.nan)


def _line(table: Envelope, column: int, name: str, start: float, **style: object) -> Trace:
    return {
        "x": packed(_with_breaks(table, table.times - start)),
        "y": packed(_with_breaks(table, table.values[:, column])),
        # Plotly reads names as HTML.
        "name": escape(name),
        "mode": "lines",
        "line": {"width": 1.2},
        **style,
    }


def _panels(
    summary: Summary, tables: Mapping[str, Envelope], observer: Observer
) -> Iterator[tuple[str, list[Trace]]]:
    start = summary["start"]

    def axes(file: str, first: int) -> list[Trace]:
        table = tables.get(file)
        return [
            _line(table, first + axis, "xyz"[axis], start, line={"width": 1.2, "color": colour})
            for axis, colour in enumerate(AXIS_COLOURS)
            if table
        ]

    yield STATE_PANEL, _state_traces(summary, observer)
    yield "Position (m)", axes("odometry.csv", 0)
    yield "Heading: the yaw in the mission frame (°)", _yaw_traces(observer.yaw.envelope(), start)
    yield (
        "The monitor's test ratio, worst of each second: above 1 is a fault",
        [
            _line(s.envelope(), 0, name, start, line=PLAIN_LINE)
            for name, s in observer.ratio.items()
        ],
    )
    yield "Error against the truth (m)", axes(ERRORS, 0)
    yield "Velocity (m/s)", axes("fast_odometry.csv", 3) or axes("odometry.csv", 3)
    yield "Acceleration, flight IMU (m/s²)", axes("flight_imu.csv", 0)
    yield "Acceleration, camera IMU (m/s²)", axes("camera_imu.csv", 0)
    for file in tables:
        if file.startswith("pico"):
            yield f"{file.removesuffix('.csv')} (m)", axes(file, 0)
    # A topic keeps its colour from one panel to the next.
    names = dict.fromkeys([*observer.rate, *observer.latency, *observer.agreement])
    lines = {name: {"width": 1.2, "color": c} for name, c in zip(names, cycle(LINE_COLOURS))}
    for title, series in (
        ("Difference from the autopilot's attitude (°)", observer.agreement),
        ("Input rate (Hz)", observer.rate),
        ("Input latency, worst of each second (ms)", observer.latency),
    ):
        yield title, [_line(s.envelope(), 0, n, start, line=lines[n]) for n, s in series.items()]


def _yaw_traces(yaw: Envelope, start: float) -> list[Trace]:
    """The line breaks where the yaw wraps from 180° to −180°."""
    if not len(yaw.times):
        return []
    wraps = np.abs(np.diff(yaw.values[:, 0], append=0.0)) > 180
    breaks = np.flatnonzero(wraps | np.isin(yaw.times, yaw.gaps)) + 1
    x, y = (packed(np.insert(v, breaks, np.nan)) for v in (yaw.times - start, yaw.values[:, 0]))
    return [{"x": x, "y": y, "name": "yaw", "mode": "lines", "line": PLAIN_LINE}]


def _series_figure(
    panels: Mapping[str, list[Trace]], summary: Summary, gaps: Sequence[Gap]
) -> Figure:
    count = len(panels)
    data: list[Trace] = []
    layout: dict[str, Any] = {
        "height": PANEL_HEIGHT * count + 70,
        "margin": {**MARGIN, "r": 190},
        "hovermode": "x unified",
        "xaxis": {"title": {"text": "Seconds"}, "anchor": f"y{count}" if count > 1 else "y"},
        "annotations": [],
        "shapes": list(_shades(summary, gaps)),
    }
    for index, (title, traces) in enumerate(panels.items()):
        suffix, top = str(index + 1) if index else "", 1 - index / count
        layout[f"yaxis{suffix}"] = {"domain": [max(top - 1 / count, 0), top - 0.18 / count]}
        if title == STATE_PANEL:
            layout[f"yaxis{suffix}"]["tickformat"] = ",d"
            layout[f"yaxis{suffix}"]["tickvals"] = sorted({y for t in traces for y in t["y"]})
        layout[f"legend{suffix}"] = {"x": 1.01, "y": top - 0.18 / count, "yanchor": "top"}
        place = {"xref": "paper", "yref": "paper", "x": 0, "y": top - 0.18 / count}
        layout["annotations"].append(
            {**place, "text": title, "showarrow": False, "yanchor": "bottom"}
        )
        data += [{**t, "yaxis": f"y{suffix}", "legend": f"legend{suffix}"} for t in traces]
    events = summary["events"][:MAX_ROWS]
    data.append(
        {
            "x": [event["t"] - summary["start"] for event in events],
            "y": [0] * len(events),
            "text": [escape(f"{event['kind']}: {event['detail']}") for event in events],
            "name": "events",
            "mode": "markers",
            "hoverinfo": "text",
            "marker": {"symbol": "diamond", "size": 8, "color": "#1c2430"},
        }
    )
    return {"data": data, "layout": layout}


def _shades(summary: Summary, gaps: Sequence[Gap]) -> Iterator[dict[str, object]]:
    """A band for each time without a pose."""
    bands = [
        (gap.start_ns / SECOND, gap.end_ns / SECOND, GAP_SHADES.get(gap.state, PAUSE_SHADE))
        for gap in gaps
    ]
    for device in summary["vr_devices"].values():
        bands += [(begin, end, LOST_SHADE) for begin, end in device["gaps"]]
    for begin, end, colour in bands[:MAX_ROWS]:
        span = {"x0": begin - summary["start"], "x1": end - summary["start"], "y0": 0, "y1": 1}
        style = {"fillcolor": colour, "opacity": 0.18, "line": {"width": 0}, "layer": "below"}
        yield {"type": "rect", "yref": "paper", **span, **style}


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


def _path_figures(paths: Mapping[str, Envelope]) -> tuple[Figure, Figure]:
    space, above = [], []
    for (name, table), colour in zip(paths.items(), cycle(LINE_COLOURS)):
        x, y, z = (packed(_with_breaks(table, table.values[:, axis])) for axis in range(3))
        style = {"mode": "lines", "name": escape(name.rpartition(".")[0])}
        space.append(
            {
                "type": "scatter3d",
                "x": x,
                "y": y,
                "z": z,
                "line": {"width": 3, "color": colour},
                **style,
            }
        )
        above.append({"x": y, "y": x, "line": {"width": 1.5, "color": colour}, **style})
    origin = {"x": [0], "y": [0], "mode": "markers", "name": "origin"}
    marker = {"size": 6, "color": "#1c2430"}
    common = {"height": 440, "margin": MARGIN, "showlegend": len(paths) > 1}
    titles = [{"title": {"text": text}} for text in ("x, forward (m)", "y, left (m)", "z, up (m)")]
    # A cube looks the same whatever the path's shape, so one camera keeps all titles in view.
    points = np.vstack([np.zeros(3), *(table.values[:, :3] for table in paths.values())])
    centre = (points.max(axis=0) + points.min(axis=0)) / 2
    half = 0.55 * max(float(np.ptp(points, axis=0).max()), MIN_PATH_SPAN)
    scene = {
        **{
            f"{axis}axis": {**title, "range": [middle - half, middle + half], "nticks": 6}
            for axis, title, middle in zip("xyz", titles, centre.tolist(), strict=True)
        },
        "aspectmode": "cube",
        "camera": {"eye": {"x": -1.65, "y": -1.25, "z": 0.85}, "center": {"z": -0.2}},
    }
    from_above = {
        "xaxis": {**titles[1], "autorange": "reversed"},
        "yaxis": {**titles[0], "scaleanchor": "x"},
    }
    return (
        {
            "data": [*space, {**origin, "type": "scatter3d", "z": [0], "marker": marker}],
            "layout": {**common, "scene": scene, "margin": NO_MARGIN, "showlegend": False},
        },
        {"data": [*above, {**origin, "marker": marker}], "layout": {**common, **from_above}},
    )

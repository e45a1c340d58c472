"""Plotly's JSON for the flight report. Each panel is a figure, so that it fits a phone."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import cycle
from typing import Any

import numpy as np

from ...geometry import Array
from ..envelope import Envelope
from .page import AXIS_COLOURS, LINE_COLOURS, Figure, packed

MIN_PATH_SPAN = 0.1  # m; a smaller plot would show only noise
NO_MARGIN = dict.fromkeys("lrtb", 0)
MARGIN = {"l": 45, "r": 10, "t": 10, "b": 25}
LEGEND = {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "font": {"size": 11}}
PANEL_HEIGHT, LEGEND_ROW = 180, 20  # pixels
LEGEND_WIDTH = 30  # characters, on a phone

Trace = dict[str, Any]
Band = tuple[float, float, str]
"""Start, end and colour."""


def with_breaks(table: Envelope, column: int | None) -> Array:
    """That column, or the times, with a NaN after each hole, so that no line is drawn across it."""
    values = table.times if column is None else table.values[:, column]
    return np.insert(values, np.flatnonzero(np.isin(table.times, table.gaps)) + 1, np.nan)


def line(
    table: Envelope, column: int, start: float, name: str, colour: str, **style: object
) -> Trace:
    table.flush()
    return {
        "x": packed(with_breaks(table, None) - start),
        "y": packed(with_breaks(table, column)),
        # Plotly reads names as HTML.
        "name": escape(name),
        "mode": "lines",
        "line": {"width": 1.2, "color": colour, **style},
    }


def axes(
    table: Envelope | None, first: int, start: float, who: str = "", **style: object
) -> list[Trace]:
    """Three columns as x, y and z."""
    if table is None:
        return []
    table.flush()
    return [
        line(table, first + axis, start, f"{who} {'xyz'[axis]}".strip(), colour, **style)
        for axis, colour in enumerate(AXIS_COLOURS)
        if len(table.times)
    ]


def panel(traces: Sequence[Trace], bands: Sequence[Band], span: Sequence[float]) -> Figure:
    style = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "opacity": 0.18, "layer": "below"}
    shapes = [
        {**style, "x0": a, "x1": b, "fillcolor": c, "line": {"width": 0}} for a, b, c in bands
    ]
    layout = {
        "height": PANEL_HEIGHT + LEGEND_ROW * (sum(len(t["name"]) for t in traces) // LEGEND_WIDTH),
        "margin": MARGIN,
        "hovermode": "x unified",
        "showlegend": True,
        "legend": LEGEND,
        "xaxis": {"range": list(span), "ticksuffix": " s"},
        "shapes": shapes,
    }
    return {"data": traces, "layout": layout, "config": {"displayModeBar": False}}


def path_figures(paths: Mapping[str, Envelope]) -> tuple[Figure, Figure]:
    space, above = [], []
    for (name, table), colour in zip(paths.items(), cycle(LINE_COLOURS)):
        x, y, z = (packed(with_breaks(table, axis)) for axis in range(3))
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
    common = {
        "height": 440,
        "margin": {**MARGIN, "b": 40},
        "showlegend": len(paths) > 1,
        "legend": LEGEND,
    }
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

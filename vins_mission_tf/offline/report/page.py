"""Fills a template with Plotly and its figures, so that the page needs no network."""

import base64
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader
from numpy.typing import ArrayLike

Figure = dict[str, Any]
"""Plotly's JSON: `data` and `layout`. Building it with Plotly's classes would be too slow."""

AXIS_COLOURS = ("#d1343f", "#1f9d55", "#2b6fd6")
# For lines that are not axes, so none is red, green or blue.
LINE_COLOURS = ("#7b3fbf", "#e08a00", "#0e9aa7", "#d84fa3", "#8a5a2b", "#5b6675", "#8f9a00")


def packed(values: ArrayLike, dtype: str = "f4") -> dict[str, str]:
    """A one-dimensional array in Plotly's binary form."""
    data = np.asarray(values, dtype=f"<{dtype}").tobytes()
    return {"dtype": dtype, "bdata": base64.b64encode(data).decode()}


def render(template: str, figures: dict[str, Figure], **content: object) -> str:
    """Each figure is drawn into the element whose id is its key."""
    spec = find_spec("plotly")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'plotly'", name="plotly")
    plotly = (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    return environment.get_template(template).render(plotly=plotly, figures=figures, **content)

"""The rows of the live tables. A goal is an upper limit, and a figure above it is set in bold."""

from collections.abc import Callable
from typing import NamedTuple

LIVE_PARTS = ("launch", "alone", "loaded", "restart", "flood", "capture", "lidar", "depth", "pico")


class Row(NamedTuple):
    part: str
    label: str
    figure: Callable[[dict], float | None]
    """Takes the part's measurements, by variant."""
    form: Callable[[float], str]
    goal: float | None = None
    optional: bool = False
    """Its baseline does not exist in every ROS 2."""

    def cell(self, results):
        figure = self.figure(results)
        if figure is None:
            return "–" if self.goal is None or self.optional else "**none**"
        missed = self.goal is not None and not figure <= self.goal
        return f"**{self.form(figure)}**" if missed else self.form(figure)


def ours(key):
    return lambda results: results["ours"].get(key)


def against(variant, key):
    def ratio(results):
        figure, baseline = results["ours"].get(key), results.get(variant, {}).get(key)
        return figure / baseline if figure and baseline else None

    return ratio


def of(variant, key):
    return lambda results: results[variant].get(key)


def per_cloud(results):
    """A node that drops clouds saves CPU, so it is counted for each cloud that comes out."""
    ours, textbook = (its["cpu"] / max(1 - its["cloud lost"], 0.01) for its in results.values())
    return ours / textbook


def fraction(ratio):
    return f"1/{1 / ratio:.1f}".removesuffix(".0")


TIMES, MS = "{:.2f}×".format, "{:.2f} ms".format
MB, SECONDS, SHARE = "{:.0f} MB".format, "{:.2f} s".format, "{:.1%}".format
OUTPUTS, QUANTILES = ("pose", "fast pose"), ("median", "99 %")


def delay_rows(part, when):
    for output in OUTPUTS:
        for quantile in QUANTILES:
            label = f"Delay ÷ textbook{when}: {output}, {quantile}"
            yield Row(part, label, against("textbook", f"{output} {quantile}"), TIMES, 0.5)


CPU, CLOUDS = against("textbook", "cpu"), {"lidar": "20,000 points", "depth": "300,000 points"}
ROWS = [
    Row("launch", "The launch's CPU ÷ textbook", CPU, fraction, 1 / 12),
    Row(
        "launch", "The same on `EventsExecutor`", against("events", "cpu"), fraction, 1 / 4.5, True
    ),
    Row("launch", "The launch's CPU ÷ pass-through", against("pass-through", "cpu"), TIMES, 1.35),
    Row(
        "launch",
        "The recorder adds",
        lambda r: r["recording"]["cpu"] / r["ours"]["cpu"] - 1,
        SHARE,
        0.2,
    ),
    Row("launch", "The launch's memory", ours("mb"), MB, 100),
    Row("alone", "`alignment_node`'s CPU ÷ textbook", CPU, fraction, 1 / 5),
    *(
        Row(part, f"CPU for {size} ÷ tf2's way", per_cloud, fraction, 1 / 2)
        for part, size in CLOUDS.items()
    ),
    Row("pico", "`pico_node`'s CPU ÷ textbook", CPU, fraction, 1 / 5),
    *delay_rows("launch", ""),
    *delay_rows("loaded", ", cores busy"),
    Row("restart", "Process start to first pose", ours("restart_s"), SECONDS, 1.5),
    Row("flood", "Lost at ten times the rates", ours("lost"), SHARE, 0),
    Row("launch", "Poses lost on the fallback executor", of("fallback", "pose lost"), SHARE, 0),
    Row("launch", "CPU, of one core: the launch", ours("cpu"), SHARE),
    Row("launch", "On the fallback executor", of("fallback", "cpu"), SHARE),
    Row("flood", "At ten times the rates", ours("cpu"), SHARE),
    Row("capture", "With motion capture at 360 Hz", ours("cpu"), SHARE),
    Row("alone", "`alignment_node`", ours("cpu"), SHARE),
    *(Row(part, f"`cloud_node`, {size}", ours("cpu"), SHARE) for part, size in CLOUDS.items()),
    Row("pico", "`pico_node`", ours("cpu"), SHARE),
    *(
        Row("launch", f"Delay: {output}, {quantile}", ours(f"{output} {quantile}"), MS)
        for output in OUTPUTS
        for quantile in QUANTILES
    ),
    Row("depth", "Delay: pose, median, beside 300,000 points", ours("pose median"), MS),
    Row("depth", "Clouds lost at 300,000 points", ours("cloud lost"), SHARE),
    Row("launch", "Recorded in a minute", of("recording", "mb a minute"), MB),
    # A node that drops input also saves CPU, which would spoil the ratios.
    Row("pico", "Lost by `pico_node`", ours("lost"), SHARE),
    Row("launch", "Lost by the textbook nodes", of("textbook", "lost"), SHARE),
]

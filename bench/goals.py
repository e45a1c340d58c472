"""The rows of the live tables. A goal is an upper limit, and a figure above it is set in bold."""

from collections.abc import Callable
from typing import NamedTuple

LIVE_PARTS = ("launch", "alone", "loaded", "restart", "flood", "pico")


class Row(NamedTuple):
    part: str
    label: str
    figure: Callable[[dict], float | None]
    """Takes the part's measurements, by variant."""
    form: Callable[[float], str]
    goal: float | None = None

    def cell(self, results):
        figure = self.figure(results)
        if figure is None:
            return "–" if self.goal is None else "**none**"
        missed = self.goal is not None and not figure <= self.goal
        return f"**{self.form(figure)}**" if missed else self.form(figure)


def ours(key):
    return lambda results: results["ours"].get(key)


def against(variant, key):
    def ratio(results):
        figure, baseline = results["ours"].get(key), results.get(variant, {}).get(key)
        return figure / baseline if figure and baseline else None

    return ratio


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


ROWS = [
    Row("launch", "The launch's CPU ÷ textbook", against("textbook", "cpu"), fraction, 1 / 12),
    Row("launch", "The launch's CPU ÷ pass-through", against("pass-through", "cpu"), TIMES, 1.5),
    Row("launch", "The launch's memory", ours("mb"), MB, 100),
    Row("alone", "`alignment_node`'s CPU ÷ textbook", against("textbook", "cpu"), fraction, 1 / 5),
    *delay_rows("launch", ""),
    *delay_rows("loaded", ", cores busy"),
    Row("restart", "Process start to first pose", ours("restart_s"), SECONDS, 1.5),
    Row("flood", "Lost at ten times the rates", ours("lost"), SHARE, 0),
    Row("pico", "`pico_node`'s CPU ÷ textbook", against("textbook", "cpu"), fraction, 1 / 5),
    Row("launch", "The launch's CPU, of one core", ours("cpu"), SHARE),
    Row(
        "launch",
        "The launch's CPU ÷ textbook on `EventsExecutor`",
        against("events", "cpu"),
        fraction,
    ),
    Row("flood", "The launch's CPU at ten times the rates", ours("cpu"), SHARE),
    *(
        Row("launch", f"Delay: {output}, {quantile}", ours(f"{output} {quantile}"), MS)
        for output in OUTPUTS
        for quantile in QUANTILES
    ),
    # A textbook node that drops input also saves CPU, and the ratios are then too pessimistic.
    Row("launch", "Lost by the textbook nodes", lambda its: its["textbook"]["lost"], SHARE),
    Row("alone", "`alignment_node`'s CPU, of one core", ours("cpu"), SHARE),
    Row("pico", "`pico_node`'s CPU, of one core", ours("cpu"), SHARE),
]

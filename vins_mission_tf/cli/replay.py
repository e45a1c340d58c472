"""`vins-mission-tf replay`."""

import argparse
import sys
from typing import Any

from ..events import EventKind
from ..settings.declare import finite
from .arguments import Commands, add_command, add_recording, checked, path, settings_of

MAX_EVENTS_SHOWN = 30


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "replay", "Run the nodes' code on a recording.", _run)
    add_recording(parser)
    parser.add_argument("--out", type=path, required=True, metavar="DIR")
    parser.add_argument(
        "--latch-at",
        type=checked(finite),
        metavar="SECONDS",
        help="latch at the first rest this long after the bag's start",
    )
    parser.add_argument(
        "--truth",
        metavar="FILE_OR_TOPIC",
        help="compare with motion capture or RTK: a TUM or CSV file, or a topic of the bag",
    )


def _run(options: argparse.Namespace) -> int:
    from ..offline.replay import replay
    from ..offline.summary import BAG_EVENT, scope_of_verdict

    summary = replay(
        options.bag, settings_of(options), options.out, options.latch_at, options.truth
    )
    events = [e for e in summary["events"] if e["kind"] not in (EventKind.WAITING, BAG_EVENT)]
    for event in events[:MAX_EVENTS_SHOWN]:
        seconds = round(event["t"] - summary["start"], 2) + 0.0
        print(f"{seconds:9.2f} s  {event['kind']}: {event['detail']}")
    if len(events) > MAX_EVENTS_SHOWN:
        print(f"and {len(events) - MAX_EVENTS_SHOWN} more events in summary.json")
    for topic, counts in summary["inputs"].items():
        for reason, count in counts["reasons"].items():
            print(f"{topic}: dropped {count} of {counts['received']}: {reason}")
    if "truth" in summary:
        print(_against_truth(summary["truth"]))
    for note in summary.get("notes", ()):
        print(f"Note: {note}")
    if summary["frame"] and "log" not in summary:
        print(summary["frame"]["detail"])
    print(*filter(None, (scope_of_verdict(summary), summary["headline"])), sep="\n")
    remarks = [event["detail"] for event in summary["events"] if event["kind"] == BAG_EVENT]
    for problem in dict.fromkeys(remarks + summary["problems"]):
        print(problem, file=sys.stderr)
    print(f"{'OK' if summary['ok'] else 'PROBLEM'}: see {options.out / 'report.html'}")
    return 0 if summary["ok"] else 1


def _against_truth(figures: dict[str, Any] | None) -> str:
    if figures is None:
        return "Against the truth: there is no pose to compare"
    text = (
        "Against the truth: {rmse:.3f} m RMS, {max:.3f} m at worst, {aligned_rmse:.3f} m RMS after "
        "the best alignment; {final:.3f} m at the end of {path_length:.1f} m"
    ).format(**figures)
    drift = figures["drift_percent"]
    text += "" if drift is None else f", a drift of {drift:.2f} %"
    return "\n".join([text, *(f"{figures['source']}: {note}" for note in figures["notes"])])

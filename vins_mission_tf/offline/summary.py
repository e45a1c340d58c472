"""`summary.json`: the verdict of a replay, and what it rests on."""

from collections.abc import Mapping
from typing import Any

from ..chains.alignment import AlignmentChain
from ..chains.pico import PicoChain
from ..events import EventKind
from ..samples import SECOND
from .bags import Recording
from .bound import bound_fields
from .host import ReplayHost
from .watch import Watch

# Keys may be added within a version. None is removed or changes its meaning.
SUMMARY_VERSION = 1
BAG_EVENT = "bag"
"""The kind of event for a remark about the recording itself."""

Summary = dict[str, Any]


def bag_problems(host: ReplayHost, watch: Watch | None) -> list[str]:
    """`watch` is None if the alignment chain did not run."""
    problems = []
    if watch:
        problems = [
            *watch.coverage.problems(),
            watch.departure(),
            watch.dated(watch.autopilot.jumps),
        ]
        if watch.coverage.armed_spans_ns and (fault := watch.autopilot.fault()):
            problems.append(fault.advice)
    problems += [c.shortfall(host.now) for c in host.chains if not isinstance(c, AlignmentChain)]
    return list(filter(None, problems))


def headline(problems: list[str], watch: Watch | None, log: Mapping[str, Any] | None) -> str:
    """What happened, in one sentence. A log's problems are worded for a pilot already."""
    gaps_ns = sum(gap.length_ns for gap in watch.coverage.gaps if gap.armed) if watch else 0
    if problems:
        story = watch and not log and watch.coverage.problems() and watch.story()
        text = story or problems[0].partition("; ")[0]
    elif log and log["fused_s"]:
        text = (
            f"the autopilot flew on the vision for {log['fused_s']:.0f} s, and it showed no fault"
        )
    elif log:
        text = "the log does not show the vision being fused, nor a crash; see the notes"
    elif gaps_ns:
        text = (
            f"while armed, the position paused for {gaps_ns / SECOND:.1f} s in all, and came back"
        )
    else:
        text = "nothing went wrong that this recording can show"
    return f"{text[0].upper()}{text[1:]}."


def summarise(
    host: ReplayHost, recording: Recording, watch: Watch | None, problems: list[str]
) -> Summary:
    events = [(event.stamp, event.kind, event.detail) for event in host.events]
    events += [(host.now, BAG_EVENT, remark) for remark in recording.remarks]
    latches = [event for event in host.events if event.kind == EventKind.LATCH]
    vr = [chain.tracking_summary(host.now) for chain in host.chains if isinstance(chain, PicoChain)]
    return {
        "version": SUMMARY_VERSION,
        "ok": not problems,
        "problems": problems,
        "recording": recording.path.name,
        "start": recording.start / SECOND,
        "end": host.now / SECOND,
        "armed": watch.coverage.summary() if watch else None,
        "bound": bound_fields(watch.bound.bound()) if watch else None,
        "latches": [{"t": event.stamp / SECOND, **event.values} for event in latches],
        "resets": sum(event.kind == EventKind.RESET for event in host.events),
        "vr_devices": vr[0] if vr else {},
        "events": [{"t": t / SECOND, "kind": kind, "detail": text} for t, kind, text in events],
        "inputs": {
            port.topic: {
                "received": port.accepted + port.drops.total(),
                "dropped": port.drops.total(),
                "reasons": dict(port.drops),
            }
            for port in host.inputs
            if port.accepted or port.drops or not port.optional
        },
        "status": {chain.name: chain.status(host.now).message for chain in host.chains},
    }


def scope_of_verdict(summary: Mapping[str, Any]) -> str:
    """One sentence on which time was judged, or "" for a recording without odometry."""
    armed = summary["armed"]
    if summary["frame"] is None:
        return ""
    if armed is None:
        return "The recording does not show the arming, so the whole recording is judged."
    if not armed["spans"]:
        return "The aircraft is never armed, so the whole recording is judged."
    pose = "and we would have had a pose" if "log" in summary else "with a pose"
    return f"Armed for {armed['seconds']:.1f} s, {pose} for {armed['seconds_with_pose']:.1f} s."

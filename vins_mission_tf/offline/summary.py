"""`summary.json`: the verdict of a replay, and what it rests on."""

from collections.abc import Mapping
from typing import Any

from ..chains.alignment import AlignmentChain
from ..chains.pico import PicoChain
from ..samples import SECOND, EventKind
from .bags import Recording
from .coverage import Coverage
from .flown_frame import FlownPoses
from .host import ReplayHost
from .tables import Table

# Keys may be added within a version. None is removed or changes its meaning.
SUMMARY_VERSION = 1
BAG_EVENT = "bag"
"""The kind of event for a remark about the recording itself."""

Summary = dict[str, Any]


def summarise(
    host: ReplayHost,
    recording: Recording,
    tables: Mapping[str, Table],
    coverage: Coverage | None,
    flown: FlownPoses | None,
) -> Summary:
    """`coverage` and `flown` are None if the alignment chain did not run."""
    problems = coverage.problems() if coverage else []
    others = [chain for chain in host.chains if not isinstance(chain, AlignmentChain)]
    problems += [problem for chain in others if (problem := chain.shortfall(host.now))]
    problems += recording.damage
    events = [(event.stamp, event.kind, event.detail) for event in host.events]
    events += [(host.now, BAG_EVENT, remark) for remark in recording.remarks]
    latches = [event for event in host.events if event.kind == EventKind.LATCH]
    vr = [chain.tracking_summary(host.now) for chain in others if isinstance(chain, PicoChain)]
    return {
        "version": SUMMARY_VERSION,
        "ok": not problems,
        "problems": problems,
        "recording": recording.path.name,
        "start": recording.start / SECOND,
        "end": host.now / SECOND,
        "armed": coverage.summary() if coverage else None,
        "frame": flown.summary() if flown else None,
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
        },
        "rows": {file: table.rows for file, table in tables.items()},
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
    return (
        f"Armed for {armed['seconds']:.1f} s, with a pose for {armed['seconds_with_pose']:.1f} s."
    )

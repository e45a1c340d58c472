"""`replay`: what the aircraft computed from a recording, as files."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .. import wire
from ..chains.chain import Chain, Every
from ..chains.mission import mission_chains
from ..chains.static_frames import mount_frames, static_tf_output
from ..ports import Output
from ..samples import SECOND, Event, Transforms, nanoseconds
from ..settings import Settings
from . import tables
from .bags import BagWriter, Recording, open_bag
from .files import output_folder
from .host import ReplayHost
from .progress import with_progress
from .report import Observer, flight_report
from .tables import Table

SUMMARY_VERSION = 1
# Each path repeats the whole flight, so a bag needs few of them.
PATH_PERIOD = 5 * SECOND

Summary = dict[str, Any]


def replay(bag: Path, settings: Settings, out: Path, latch_at: float | None = None) -> Summary:
    """Writes `out` and returns its summary. `latch_at` counts seconds from the bag's start."""
    with open_bag(bag) as recording:
        host = ReplayHost(_chains(settings, recording))
        receivers = host.receivers(recording)
        if latch_at is not None:
            _request_latch(host, recording, latch_at)
        with output_folder(out, "replay", [bag]) as folder:
            observer = Observer(host)
            with ExitStack() as stack:
                _record_bag(
                    host, stack.enter_context(BagWriter(folder / "bag")), settings, recording
                )
                written = _record_tables(host, stack, folder, settings)
                messages = recording.messages(receivers)
                host.run(
                    with_progress(messages, "replay", recording.start, recording.end), receivers
                )
            if not any(port.accepted or port.drops for port in host.inputs):
                raise recording.error("holds no message on any input topic")
            summary = _summary(host, recording, written)
            envelopes = {name: table.envelope for name, table in written.items()}
            page = flight_report(summary, envelopes, observer)
            (folder / "report.html").write_text(page, encoding="utf-8")
            (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    return summary


def _chains(settings: Settings, recording: Recording) -> list[Chain]:
    return mission_chains(settings)


def _request_latch(host: ReplayHost, recording: Recording, seconds: float) -> None:
    """Calls `mission/relatch` at that time. A number past the bag's start is a stamp."""
    due = nanoseconds(seconds)
    if not recording.start <= due <= recording.end or due <= recording.end - recording.start:
        due += recording.start
    if seconds < 0 or due > recording.end > recording.start:
        length = (recording.end - recording.start) / SECOND
        raise recording.error(f"--latch-at {seconds:g} is outside its {length:.1f} s")
    services = [
        c.services["mission/relatch"] for c in host.chains if "mission/relatch" in c.services
    ]
    if not services:
        raise recording.error("--latch-at needs vins.topic")

    def call(now: int) -> None:
        if now >= due and services:
            services.pop()(now)

    host.each_tick.append(call)


def _record_bag(host: ReplayHost, bag: BagWriter, settings: Settings, recording: Recording) -> None:
    def recorder(port: Output[Any]) -> Callable[[Any], None]:
        write, encode = bag.topic(port.topic, port.msgtype, port.delivery), wire.encoder(port)
        return lambda sample: write(host.now, encode(sample))

    for port in host.outputs:
        host.listen(port, recorder(port))
        if port.msgtype == "nav_msgs/msg/Path":
            timer = Every(PATH_PERIOD)
            port.wanted = lambda timer=timer: timer.due(host.now)  # type: ignore[misc]
    if any(chain.name != "pico_node" for chain in host.chains) and (
        frames := mount_frames(settings)
    ):
        host.now = recording.start
        recorder(static_tf_output())(Transforms(recording.start, frames))


def _record_tables(
    host: ReplayHost, stack: ExitStack, folder: Path, settings: Settings
) -> dict[str, Table]:
    written: dict[str, Table] = {}

    def table(file: str, columns: tuple[str, ...], plotted: tuple[str, ...] = ()) -> Table:
        written[file] = Table(stack, folder / file, columns, plotted, tum=file.endswith(".tum"))
        return written[file]

    for port in host.outputs:
        name = port.topic.removeprefix(settings.resolve("mission/"))
        if name in ("odometry", "fast_odometry"):
            in_body = name == "odometry" or settings.fast_odometry.twist_in == "body"
            rows = table(f"{name}.csv", tables.ODOMETRY_COLUMNS, ("x", "y", "z", "vx", "vy", "vz"))
            host.listen(port, tables.odometry_rows(rows, in_body))
        if name == "odometry":
            host.listen(port, tables.pose_rows(table("trajectory.tum", tables.POSE_COLUMNS)))
        if name.endswith("_imu/acceleration"):
            rows = table(f"{name.partition('/')[0]}.csv", ("ax", "ay", "az"), ("ax", "ay", "az"))
            host.listen(port, tables.acceleration_rows(rows))
    return written


def _summary(host: ReplayHost, recording: Recording, written: dict[str, Table]) -> Summary:
    def entry(event: Event) -> dict[str, object]:
        return {"t": event.stamp / SECOND, "kind": event.kind, "detail": event.detail}

    problems = [problem for chain in host.chains if (problem := chain.shortfall(host.now))]
    losses = [{"t": host.now / SECOND, "kind": "bag", "detail": loss} for loss in recording.losses]
    return {
        "version": SUMMARY_VERSION,
        "ok": not problems,
        "problems": problems,
        "recording": recording.path.name,
        "start": recording.start / SECOND,
        "end": host.now / SECOND,
        "latches": [{"t": e.stamp / SECOND, **e.values} for e in host.events if e.kind == "latch"],
        "resets": sum(event.kind == "reset" for event in host.events),
        "events": [*map(entry, host.events), *losses],
        "inputs": {
            port.topic: {
                "received": port.accepted + port.drops.total(),
                "dropped": port.drops.total(),
                "reasons": dict(port.drops),
            }
            for port in host.inputs
        },
        "rows": {file: table.rows for file, table in written.items()},
        "status": {chain.name: chain.status(host.now).message for chain in host.chains},
    }

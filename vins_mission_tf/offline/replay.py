"""`replay`: what the aircraft computed from a recording, as files."""

import json
from contextlib import ExitStack
from pathlib import Path

from ..chains.aircraft import mission_chains
from ..chains.alignment import AlignmentChain
from ..chains.chain import Chain
from ..chains.pico import PicoChain
from ..samples import SECOND, nanoseconds
from ..settings import Settings
from ..wire.pico_log import LOG_TYPE, read_log
from .bags import BagWriter, Part, Recording
from .check import LogCheck
from .check.log_flight import SEE_REPORT
from .files import as_utf8, output_folder
from .flown_frame import FlownPoses, own_frame, start_in_flown_frame
from .host import ReplayHost
from .opening import Flight, open_flight
from .progress import with_progress
from .recorder_clock import match_recorder_clock
from .recorders import record_bag, record_tables
from .report import Observer, flight_report
from .summary import Summary, bag_problems, headline, summarise
from .tables import TRAJECTORY
from .truth import compare_with_truth, read_truth
from .watch import Watch

PICO_LOG_SUFFIXES = (".txt", ".json", ".jsonl", ".log")


def replay(
    source: Path,
    settings: Settings,
    out: Path,
    latch_at: float | None = None,
    truth: str | None = None,
) -> Summary:
    """Writes `out` and returns its summary.

    `latch_at` is seconds into the recording. `truth` is a file, or a topic of the recording.
    """
    if source.suffix.lower() in PICO_LOG_SUFFIXES:
        chain = PicoChain(settings.changed({"pico.log": source, "pico.sdk": False}))
        return _replay(_open_pico_log(source, chain.direct.topic), [chain], out, latch_at, truth)
    with open_flight(source, settings) as flight:
        recording, settings, log = flight
        log_check = LogCheck(log, recording, settings) if log else None
        settings = log_check.settings if log_check else settings
        if latch_at is not None:
            settings = settings.changed({"latch.trigger": "service"})
        chains = _chains(flight._replace(settings=settings))
        if not log:
            match_recorder_clock(recording, settings)
        return _replay(recording, chains, out, latch_at, truth, log_check)


def _open_pico_log(path: Path, topic: str) -> Recording:
    start, _ = next(read_log(path))
    part = Part({topic: LOG_TYPE}, start, start, lambda _: ((topic, *m) for m in read_log(path)))
    return Recording(path, {path.name: part})


def _chains(flight: Flight) -> list[Chain]:
    """The Pico chain runs if its topics were recorded; it runs alone if the aircraft's were not."""
    recording, settings, _ = flight
    pico = PicoChain(settings.changed({"pico.log": None, "pico.sdk": False}))
    has_pico = any(port.topic in recording.topics for port in pico.sources)
    aircraft = (settings.vins.topic, settings.attitude.topic)
    if has_pico and not any(settings.resolve(topic) in recording.topics for topic in aircraft):
        return [pico]
    if not flight.knows_the_rig:
        raise recording.error("--params FILE is needed; `check` on this bag alone proposes one")
    return mission_chains(settings) + ([pico] if has_pico else [])


def _replay(
    recording: Recording,
    chains: list[Chain],
    out: Path,
    latch_at: float | None,
    truth: str | None,
    log_check: LogCheck | None = None,
) -> Summary:
    host, first = ReplayHost(chains), chains[0]
    watch = Watch(first, host, recording) if isinstance(first, AlignmentChain) else None
    receivers = watch.receivers if watch else host.receivers(recording)
    track = None if truth is None else read_truth(truth, recording, first.settings)
    if latch_at is not None:
        _request_latch(host, recording, latch_at)
    flown = watch and _follow_flown_frame(watch, recording, latch_at is not None)
    messages = with_progress(
        recording.messages(receivers), "replay", recording.start, recording.end
    )
    with output_folder(out, "replay", [recording.path, *(track.files if track else ())]) as folder:
        observer = Observer(host, watch)
        with ExitStack() as stack:
            record_bag(host, stack.enter_context(BagWriter(folder / "bag")), recording.start)
            tables = record_tables(host, stack, folder)
            host.run(messages, receivers)
        if not any(port.accepted or port.drops for port in host.inputs):
            raise recording.error("holds no message on any input topic")
        summary = _judge(host, recording, watch, log_check)
        summary["frame"] = flown.summary() if flown else None
        summary["rows"] = {file: table.rows for file, table in tables.items()}
        plots = {name: table.envelope for name, table in tables.items()}
        if track:
            summary["truth"] = None
            if tables[TRAJECTORY].rows:
                latches = [latch["t"] for latch in summary["latches"]]
                summary["truth"], truth_plots = compare_with_truth(track, folder, latches)
                plots |= truth_plots
        page = flight_report(summary, plots, observer, log_check.log if log_check else None)
        (folder / "report.html").write_bytes(as_utf8(page))
        (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    return summary


def _follow_flown_frame(watch: Watch, recording: Recording, latch_asked: bool) -> FlownPoses:
    chain = watch.chain
    frame = (
        own_frame("--latch-at was given") if latch_asked else start_in_flown_frame(chain, recording)
    )
    flown = FlownPoses(frame, chain, watch.host)
    for topic, receive in flown.receivers(recording).items():
        watch.receivers[topic].append(receive)
    return flown


def _judge(
    host: ReplayHost, recording: Recording, watch: Watch | None, log_check: LogCheck | None
) -> Summary:
    """A log has the verdict that `check` gives it."""
    if log_check and watch:
        verdict = log_check.conclude(watch)
        problems = [
            f"{one.detail}; {one.fix}".removesuffix(f"; {SEE_REPORT}") for one in verdict.findings
        ]
        more = {"notes": list(verdict.notices), "log": verdict.measured.log}
    else:
        problems, more = bag_problems(host, watch) + recording.damage, {}
    summary: Summary = {**summarise(host, recording, watch, problems), **more}
    return {**summary, "headline": headline(problems, watch, summary.get("log"))}


def _request_latch(host: ReplayHost, recording: Recording, seconds: float) -> None:
    """Calls `mission/relatch` at that time. A number that is a time inside the bag is a stamp."""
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

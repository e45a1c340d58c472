"""`vins-mission-tf check`."""

import argparse
import json
import sys
from typing import TYPE_CHECKING

from .arguments import Commands, add_command, add_recording, path, settings_of

if TYPE_CHECKING:
    from ..offline.bags import Recording
    from ..offline.check import Verdict


def add_to(commands: Commands) -> None:
    about = "Go or no-go: find mistakes in frames and timing. Without --params, propose a file."
    parser = add_command(commands, "check", about, _run)
    add_recording(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--write-params", type=path, metavar="FILE", help="write a corrected copy")


def _run(options: argparse.Namespace) -> int:
    from ..offline.bags import open_bag
    from ..offline.check import check, write_corrected_copy

    settings = settings_of(options)
    with open_bag(options.bag) as recording:
        if options.params is None:
            return _propose(recording, options)
        verdict = check(recording, settings)
    for remark in recording.remarks:
        print(remark, file=sys.stderr)
    print(_as_json(verdict) if options.json else _as_text(verdict))
    if options.write_params:
        write_corrected_copy(
            options.write_params, options.params, settings, verdict.settings, verdict.calibration
        )
        left = ", ".join(finding.kind for finding in verdict.unfixed)
        rest = f"; no parameter mends {left}" if left else ""
        print(f"Wrote {options.write_params}{rest}", file=sys.stderr)
    return 1 if verdict.findings else 0


def _propose(recording: "Recording", options: argparse.Namespace) -> int:
    from ..offline.check import propose
    from ..offline.check.rewrite import write_new

    usable, text = propose(recording)
    if options.json:
        print(json.dumps({"topics": usable, "params": text}, indent=2))
    else:
        for name, topics in usable.items():
            print(f"# Usable as {name}: {', '.join(topics) or 'nothing'}")
        print(text, end="")
    if options.write_params:
        write_new(options.write_params, text)
    return 0


def _delays(verdict: "Verdict") -> dict[str, int] | None:
    """PX4 reads our stamps, so a delay entered there would count twice."""
    if verdict.latency is None:
        return None
    return {"VISO_DELAY_MS": max(round(verdict.latency * 1000), 0), "EKF2_EV_DELAY": 0}


def _as_json(verdict: "Verdict") -> str:
    figures = ("mount_rpy_deg", "mount_sigma_deg", "time_offset", "time_offset_sigma", "latency")
    result = {
        "ok": not verdict.findings,
        "findings": [finding._asdict() for finding in verdict.findings],
        **{name: getattr(verdict, name) for name in figures},
        "autopilot": _delays(verdict),
    }
    return json.dumps(result, indent=2, ensure_ascii=False)


def _as_text(verdict: "Verdict") -> str:
    lines = ["NO-GO" if verdict.findings else "GO"]
    for kind, detail, fix in verdict.findings:
        lines += [f"  {kind}: {detail}", f"    Fix: {fix}"]
    mount = offset = "this recording does not show it"
    if verdict.mount_rpy_deg:
        mount = f"{list(verdict.mount_rpy_deg)} ± {verdict.mount_sigma_deg:.1f}°"
    if verdict.time_offset is not None:
        offset = f"{verdict.time_offset:.4f} ± {verdict.time_offset_sigma:.4f} s"
    lines += [f"mount.rpy_deg:    {mount}", f"vins.time_offset: {offset}"]
    if delays := _delays(verdict):
        lines += [
            f"ArduPilot:        VISO_DELAY_MS {delays['VISO_DELAY_MS']}, the odometry's latency",
            "PX4:              EKF2_EV_DELAY 0, because it reads the latency from our stamps",
        ]
    return "\n".join(lines)

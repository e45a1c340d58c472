"""`vins-mission-tf check`."""

import argparse
import json
import sys
from textwrap import indent
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import InputError
from .arguments import Commands, add_command, add_recording, path, settings_of

if TYPE_CHECKING:
    from ..offline.bags import Recording
    from ..offline.check import Measured, Verdict


def add_to(commands: Commands) -> None:
    about = "Go or no-go: find mistakes in frames and timing, or propose a parameter file."
    parser = add_command(commands, "check", about, _run)
    add_recording(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--write-params", type=path, metavar="FILE", help="write a corrected copy")


def _run(options: argparse.Namespace) -> int:
    from ..offline.check import check, check_log, write_corrected_copy
    from ..offline.opening import open_flight

    with open_flight(options.bag, settings_of(options)) as flight:
        recording, settings, log = flight
        if not flight.knows_the_rig:
            return _propose(recording, options)
        if options.write_params and (log or not options.params):
            raise InputError("--write-params corrects the file of --params, and only from a bag")
        verdict = check_log(log, recording, settings) if log else check(recording, settings)
    for remark in recording.remarks:
        print(remark, file=sys.stderr)
    print(_as_json(_fields(verdict)) if options.json else _as_text(verdict))
    if options.write_params:
        write_corrected_copy(
            options.write_params, options.params, settings, verdict.settings, verdict.calibration
        )
        left = ", ".join(finding.kind.value for finding in verdict.unfixed)
        rest = f"; no parameter can fix {left}" if left else ""
        print(f"Wrote {options.write_params}{rest}", file=sys.stderr)
    return 1 if verdict.findings else 0


def _propose(recording: "Recording", options: argparse.Namespace) -> int:
    from ..offline.check import propose
    from ..offline.check.rewrite import write_new

    usable, text, asks, verdict = propose(recording)
    for remark in recording.remarks:
        print(remark, file=sys.stderr)
    if options.json:
        print(_as_json({"topics": usable, "params": text, "asks": asks, **_fields(verdict)}))
    else:
        # All but the file is a comment, so that the output can be saved as it is.
        for name, topics in usable.items():
            print(f"# Usable as {name}: {', '.join(topics) or 'nothing'}")
        print(text, end="")
        heading = (
            f"Fill in {', '.join(asks)}, and check again. So far: " if asks else "With this file: "
        )
        print(indent(heading + _as_text(verdict), "# "))
    if options.write_params:
        write_new(options.write_params, text)
    return 0


def _delays(verdict: "Verdict") -> dict[str, int] | None:
    """PX4 reads our stamps, so a delay entered there would count twice."""
    if (latency_s := verdict.measured.latency_s) is None:
        return None
    return {"VISO_DELAY_MS": max(round(latency_s * 1000), 0), "EKF2_EV_DELAY": 0}


class _Figure(NamedTuple):
    """One measurement, with its keys in the JSON and its label in the text."""

    key: str
    sigma_key: str | None
    label: str
    unit: str
    measured: "Measured[Any]"


def _figures(verdict: "Verdict") -> list[_Figure]:
    found = verdict.measured
    return [
        _Figure("mount_rpy_deg", "mount_sigma_deg", "mount.rpy_deg", "°", found.mount_rpy_deg),
        _Figure("mount_xyz", "mount_xyz_sigma", "mount.xyz", " m", found.mount_xyz),
        _Figure("scale", "scale_sigma", "Scale", "", found.scale),
        _Figure("time_offset", "time_offset_sigma", "vins.time_offset", " s", found.time_offset_s),
        _Figure(
            "smallest_runaway", None, "Monitor detects", " m/s² of runaway", found.smallest_runaway
        ),
        _Figure("autopilot_follows", None, "Feed followed", "", found.autopilot_follows),
    ]


def _fields(verdict: "Verdict") -> dict[str, object]:
    from ..offline.bound import bound_fields

    findings = [{"kind": f.kind.value, "detail": f.detail, "fix": f.fix} for f in verdict.findings]
    fields: dict[str, object] = {
        "ok": not findings,
        "findings": findings,
        "notices": verdict.notices,
    }
    not_measured = {}
    for key, sigma_key, _, _, measured in _figures(verdict):
        fields |= {key: measured.value} | ({sigma_key: measured.sigma} if sigma_key else {})
        if measured.value is None:
            not_measured[key] = measured.why_not
    return fields | {
        "not_measured": not_measured,
        "bound": bound_fields(verdict.measured.bound),
        "imus": [link._asdict() for link in verdict.measured.imus],
        "latency": verdict.measured.latency_s,
        "autopilot": _delays(verdict),
        "log": verdict.measured.log,
    }


def _as_json(fields: dict[str, object]) -> str:
    return json.dumps(fields, indent=2, ensure_ascii=False)


def _as_text(verdict: "Verdict") -> str:
    from ..offline.bound import bound_fields, describe_bound
    from ..offline.check.log_flight import describe_vision

    lines = ["NO-GO" if verdict.findings else "GO"]
    for finding in verdict.findings:
        lines += [f"  {finding.kind.value}: {finding.detail}", f"    Fix: {finding.fix}"]
    lines += [f"  Note: {notice}" for notice in verdict.notices]
    if verdict.measured.log:
        lines.append(f"{'Vision:':18}{describe_vision(verdict.measured.log)}")
    for _, _, label, unit, measured in _figures(verdict):
        shown = f"NOT MEASURED: {measured.why_not}"
        if measured.value is not None:
            sigma = "" if measured.sigma is None else f" ± {_shown(measured.sigma)}"
            shown = f"{_shown(measured.value)}{sigma}{unit}"
        lines.append(f"{label + ':':18}{shown}")
    if bound := bound_fields(verdict.measured.bound):
        lines.append(f"{'Bound:':18}{describe_bound(bound)}")
    lines += [f"{'IMU:':18}{link.describe()}" for link in verdict.measured.imus]
    if delays := _delays(verdict):
        lines += [
            f"ArduPilot:        VISO_DELAY_MS {delays['VISO_DELAY_MS']}, the odometry's latency",
            "PX4:              EKF2_EV_DELAY 0, because it reads the latency from our stamps",
        ]
    return "\n".join(lines)


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(list(value) if isinstance(value, tuple) else value)

"""The last question: does the code that flies accept this recording, with the corrected file?"""

import math
from collections.abc import Mapping
from itertools import takewhile

import numpy as np

from ...chains.alignment import AlignmentChain
from ...chains.imu import ImuChain
from ...samples import Level
from ...settings import Rig
from .. import quaternions as quat
from ..bags import Recording
from ..host import ReplayHost
from ..progress import with_progress
from .findings import Finding, Kind
from .series import Series, Source
from .verdict import Verdict

# These leave the chain able to judge the odometry. After any other finding that no parameter
# mends, it would only report that finding's consequences.
HARMLESS = {Kind.DAMAGED_BAG, Kind.LOW_RATE, Kind.TOO_LITTLE_MOTION}
# The odometry may end this long before the aircraft stands: a hand or the ground hides its view.
SET_DOWN_S = 2.0
MAX_STANDING_TURN = math.radians(2)  # an autopilot's attitude drifts a little, even at rest


def rehearse(
    recording: Recording, verdict: Verdict, series: Mapping[Source, Series] | None
) -> Finding | None:
    unfixed = {finding.kind for finding in verdict.unfixed}
    if not unfixed <= HARMLESS:
        return None
    settings = verdict.settings.changed({"latch.trigger": "auto", "autopilot.armed_topic": ""})
    rig = Rig.from_settings(settings, verdict.calibration)
    chain = AlignmentChain(settings, rig) if settings.vins.topic else ImuChain(settings, rig)
    host = ReplayHost([chain])
    receivers = host.receivers(recording)
    messages = recording.messages(receivers)
    if series and _stands_once_the_odometry_ends(series[Source.ODOMETRY], series[Source.ATTITUDE]):
        end = series[Source.ODOMETRY].port.receipt
        messages = takewhile(lambda message: message[1] <= end, messages)
    host.run(with_progress(messages, "rehearsal", recording.start, recording.end), receivers)

    problem = chain.shortfall(host.now)
    if not problem:
        return None
    if not settings.vins.topic:
        return Finding(Kind.IMU_AXES, problem, "change the parameter that is named")
    failed = any(event.level is Level.ERROR for event in host.events)
    if unfixed and not failed:
        return None  # What was found already is reason enough for a missing latch or for silence.
    if not failed and not any(event.kind == "latch" for event in host.events):
        detail = f"the aircraft never rests, and a latch in motion would tilt the frame ({problem})"
        return Finding(Kind.NO_REST, detail, "let it stand for 3 s after VINS has started")
    return Finding(Kind.ODOMETRY_FAULT, problem, "see the report of `replay`; check VINS's health")


def _stands_once_the_odometry_ends(odometry: Series, attitude: Series) -> bool:
    """Then VINS was only stopped before the recorder, which is no fault."""
    q = attitude.values[attitude.receipt > odometry.receipt[-1] + SET_DOWN_S]
    turns = np.linalg.norm(quat.increments(q[:1], q), axis=1)
    return bool(len(q) and turns.max() < MAX_STANDING_TURN)

"""The five guarantees, on a few drawn sequences of faults. bench/guarantees.py draws thousands."""

import numpy as np
import pytest

from support.guarantees import failure, judge, shrink
from support.sequences import Fault, Sequence, draw
from vins_mission_tf.chains.estimator import accusation, explanations
from vins_mission_tf.chains.estimator.bank import Observation
from vins_mission_tf.chains.estimator.track import Track
from vins_mission_tf.chains.mission import frames

EAST = (1.0, 0.0, 0.0)
NO_MISFIT = explanations.Misfit(*np.zeros((3, 3)))


@pytest.mark.parametrize("seed", range(24))
def test_a_drawn_sequence_holds_all_five(seed):
    assert failure(seed) is None


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(294, id="two steps of pressure"),
        pytest.param(370, id="a step of pressure after a restart"),
        pytest.param(573, id="multipath agrees with a gust"),
        pytest.param(947, id="a slide goes on through a landing"),
        pytest.param(974, id="a gust after an IMU has died"),
        pytest.param(655, id="the first odometry returns while the backup runs away"),
        pytest.param(1145, id="a hole just before a landing"),
        pytest.param(1462, id="gusts long before a hole"),
        pytest.param(3319, id="a new body lands at its origin in an outage"),
        pytest.param(3583, id="vibration begins after a calm hover"),
        pytest.param(5632, id="a coast drifts the way of a slide, and then lands"),
        pytest.param(992, id="a step of pressure on the ground"),
        pytest.param(7225, id="a slide beside a backup fits an old coast by chance"),
        pytest.param(5892, id="a crash comes while a slide is only suspected"),
        pytest.param(5452, id="a slide begins just before an outage"),
        pytest.param(8835, id="a slide begins in a long outage"),
        pytest.param(5882, id="a vague coast overrates a slide, and a landing shows its size"),
        pytest.param(8596, id="a jump lands near an earlier world"),
        pytest.param(9769, id="a runaway that a witness has stopped slows the odometry down"),
        pytest.param(8488, id="one pose comes between a crash and a restart"),
        pytest.param(7472, id="a rover shakes"),
        pytest.param(13145, id="the odometry freezes while our process is down"),
    ],
)
def test_a_hard_sequence_holds_all_five(seed):
    assert judge(draw(seed)).broken == []


def believe(track, pose, now, update=Track.update):
    """Publishes each pose, whatever the track makes of it."""
    if not update(track, pose, now) and track.proven:
        seen = Observation(pose.stamp, track.worlds[0].place(pose.X_WS))
        track.follower.last, track.follower.motion = (
            seen,
            track.follower.motion._replace(X=seen.X_OB),
        )
    return track.proven


def flight(*faults):
    return Sequence(
        "rover, or in the hand", 0, False, (), tuple(Fault(*fault, EAST) for fault in faults)
    )


@pytest.mark.parametrize(
    ("guarantee", "sequence", "sabotage"),
    [
        ("1", flight(("runaway", 12, 0, 2)), (Track, "update", believe)),
        ("2", flight(("outage", 9, 12, 1)), (explanations, "_TOLERANCES", {1: 1 / 16})),
        ("3", flight(("jump", 12, 0, 3)), (explanations.Fit, "misfit", lambda *_: NO_MISFIT)),
        ("4", flight(("slide", 8, 0, 1.5)), (accusation.Accusation, "disproved", lambda *_: True)),
        ("5", flight(("restart", 9, 8, 1)), (frames.Frames, "begin_local", lambda *_: None)),
    ],
)
def test_each_guarantee_fails_when_its_guard_is_broken(monkeypatch, guarantee, sequence, sabotage):
    assert judge(sequence).broken == []
    monkeypatch.setattr(*sabotage)
    assert guarantee in {text[0] for text in judge(sequence).broken}


def test_a_failure_is_shrunk_to_its_cause(monkeypatch):
    monkeypatch.setattr(Track, "update", believe)
    small, _ = shrink(flight(("freeze", 6, 1, 1), ("runaway", 12, 0, 2)), "1")
    assert [fault.kind for fault in small.faults] == ["runaway"]

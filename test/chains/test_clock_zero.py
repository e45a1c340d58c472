"""A simulator's clock starts at zero, which must not pass for a moment ago or for never."""

import re

import pytest

from support.run import Run
from vins_mission_tf.offline.simulation import Flight, streams
from vins_mission_tf.offline.simulation.sensors import EPOCH
from vins_mission_tf.offline.simulation.write import write_settings
from vins_mission_tf.samples import SECOND
from vins_mission_tf.settings import load_settings

FLIGHT = Flight(seed=1, rest=2, duration=5)


def statuses(settings, start):
    early = EPOCH - start
    data = {
        topic: [(receipt - early, s._replace(stamp=s.stamp - early)) for receipt, s in stream]
        for topic, stream in streams(FLIGHT).items()
    }
    return [(s.stamp - start, s.status) for s in Run(settings).feed(data).sent["/diagnostics"]]


@pytest.mark.parametrize("feed", ["none", "mavros"])
def test_the_status_is_the_same_as_at_any_other_time(feed, tmp_path):
    write_settings(FLIGHT, tmp_path)
    settings = load_settings(tmp_path / "params.yaml", {"autopilot.feed": feed})
    near_zero = statuses(settings, SECOND // 100)
    for (t, a), (u, b) in zip(near_zero, statuses(settings, EPOCH + SECOND // 100), strict=True):
        assert (t, a.level, a.message, [*a.values]) == (u, b.level, b.message, [*b.values])
    assert near_zero[-1][1].message.startswith("ready")
    assert not re.search(r"\d{7}|e\+|\binf\b|\bnan\b", str([status for _, status in near_zero]))

"""A receiver's velocity. A minute of latitude is a nautical mile, 1852 m."""

import pytest

from support.scene import Scene, stamp
from vins_mission_tf.chains.sensing.gnss import GnssReceiver
from vins_mission_tf.clocks import ComputerClock
from vins_mission_tf.samples import Fix, GroundSpeed

METRE = 1 / 60 / 1852  # degrees


def fix(time, place=(0.0, 0.0), accuracy=1.0, velocity=None):
    return Fix(stamp(time), place, accuracy, velocity)


def velocities(*samples):
    receiver, heard = GnssReceiver(Scene().settings(), ComputerClock()), []
    for sample in samples:
        (port,) = (port for port in receiver.inputs if port.kind is type(sample))
        port.deliver(sample, sample.stamp + 1000)
    while newer := receiver.velocities.after(heard[-1].stamp + 1 if heard else 0):
        heard.append(newer)
    return heard


@pytest.mark.parametrize(
    ("first", "second", "velocity"),
    [
        ((0.0, 8.0), (METRE, 8.0), (0, 5)),
        ((60.0, 8.0), (60.0, 8.0 + 2 * METRE), (5, 0)),
        ((-60.0, -70.0), (-60.0 - METRE, -70.0 - 4 * METRE), (-10, -5)),
        ((0.0, 180 - METRE), (0.0, -180 + METRE), (10, 0)),
        ((0.0, -180 + METRE), (0.0, 180 - METRE), (-10, 0)),
    ],
    ids=["north", "east", "south-west", "east over the date line", "west over it"],
)
def test_two_fixes_give_the_velocity_half_way_between_them(first, second, velocity):
    found = velocities(fix(1.0, first), fix(1.2, second))
    assert found == [(stamp(1.1), pytest.approx(velocity, abs=0.02))]


@pytest.mark.parametrize("bad", [fix(1.2, None), fix(1.2, (50 * METRE, 0.0), accuracy=30.0)])
def test_no_velocity_spans_a_lost_or_vague_fix(bad):
    found = velocities(fix(1.0), bad, fix(1.4), fix(1.6))
    assert found == [(stamp(1.5), (0, 0))]


def test_one_fix_a_second_is_enough_but_a_longer_silence_is_not_spanned():
    assert [v.stamp for v in velocities(fix(1), fix(2), fix(5), fix(6))] == [stamp(1.5), stamp(5.5)]


def test_the_receivers_own_velocity_is_preferred():
    own = velocities(fix(1.0, velocity=(1, 2)), fix(1.2, velocity=(0.0, 0.0)))
    assert own == [(stamp(1.0), (1, 2)), (stamp(1.2), (0, 0))]
    speed = GroundSpeed(stamp(1.01), (3.0, 4.0))
    assert velocities(fix(1.0), speed, fix(1.2)) == [speed]


@pytest.mark.parametrize("before", [[], [fix(2.9, None)], [fix(2.9, accuracy=30.0)], [fix(1.0)]])
def test_a_velocity_without_a_good_recent_fix_is_ignored(before):
    """MAVROS sends zeros indoors, which would accuse an odometry that moves."""
    assert velocities(*before, GroundSpeed(stamp(3.0), (0.0, 0.0))) == []


def test_the_fixes_take_over_when_the_velocitys_topic_falls_silent():
    speed = GroundSpeed(stamp(1.01), (3.0, 4.0))
    assert velocities(fix(1), speed, fix(2), fix(3)) == [speed, (stamp(2.5), (0, 0))]

"""The second flight, in a bag of its own."""

import math
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import real
from support.cli import replay, summary
from support.two_flights import faulty, healthy, ns, record, without
from vins_mission_tf import wire
from vins_mission_tf.chains.alignment import AlignmentChain
from vins_mission_tf.offline.bags import open_bag
from vins_mission_tf.offline.simulation.sensors import ODOMETRY

OURS = ("/mission/odometry", "/mission/frame", "/mission/frame_count", "/tf_static")
TRANSIENT_LOCAL = OURS[1:]


def fly(folder, data, *arguments, **options):
    """The replay of the whole day stands in for the nodes on the aircraft."""
    record(folder, data, **options)
    assert replay(folder, folder / "flown", *arguments).code == 0
    return folder


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """VINS restarts in the first flight, so the frame is not the first latch's own `X_MW`."""
    return fly(tmp_path_factory.mktemp("day"), faulty(healthy(), ("restart", 7)))


def record_from(day, seconds, folder, topics=OURS):
    """As rosbag2 does, the recorder gets the last message of a latched topic when it starts."""
    shutil.copytree(day / "bag", folder / "bag")
    start = ns(seconds)
    with (
        open_bag(day / "flown/bag") as flown,
        closing(sqlite3.connect(folder / "bag/bag.db3")) as bag,
        bag,
    ):
        bag.execute("DELETE FROM messages WHERE timestamp < ?", [start])
        for number, topic in enumerate(topics, 100):
            bag.execute(
                "INSERT INTO topics VALUES (?, ?, ?, 'cdr', '', '')",
                (number, topic, flown.topics[topic]),
            )
            messages = [(time, raw) for _, time, raw in flown.messages([topic])]
            last = [(start, raw) for time, raw in messages if time < start][-1:]
            kept = last * (topic in TRANSIENT_LOCAL) + [m for m in messages if m[0] >= start]
            bag.executemany(f"INSERT INTO messages VALUES (NULL, {number}, ?, ?)", kept)
    return folder / "bag"


def second_flight(day, seconds, folder, *arguments, **options):
    bag = record_from(day, seconds, folder, **options)
    result = replay(day, folder / "out", *arguments, bag=bag)
    rows, flown = (real.table(out / "odometry.csv") for out in (folder / "out", day / "flown"))
    return result, rows, flown[np.isin(flown[:, 0], rows[:, 0])]


def last_static_links(out):
    with open_bag(out / "bag") as bag:
        messages = [wire.pico_tf.tf_message(raw) for _, _, raw in bag.messages(["/tf_static"])]
    return {link.child: link.row for message in messages for link in message.links}


@pytest.mark.parametrize("seconds", [16, 24], ids=["on the ground", "in the air"])
def test_it_is_replayed_in_the_frame_that_was_flown(tmp_path, day, seconds):
    result, rows, flown = second_flight(day, seconds, tmp_path)
    assert (result.code, "in the frame that was flown" in result.out) == (0, True)
    assert rows[0, 0] - ns(seconds) / 1e9 < 0.5
    assert_allclose(rows[:, :8], flown[:, :8], atol=1e-5)
    found = summary(tmp_path / "out")
    assert (found["frame"]["source"], found["latches"]) == ("flown", [])
    assert found["frame"]["max_difference"] < 1e-5
    north, flown_north = (
        last_static_links(out)["north"] for out in (tmp_path / "out", day / "flown")
    )
    assert_allclose(north, flown_north, atol=1e-9)


@pytest.mark.parametrize("missing", OURS)
def test_without_one_of_our_topics_it_says_that_it_cannot_know(tmp_path, day, missing):
    topics = [topic for topic in OURS if topic != missing]
    result, rows, flown = second_flight(day, 16, tmp_path, topics=topics)
    assert f"cannot know whether it was flown: the recording lacks {missing}." in result.out
    assert math.dist(rows[-1, 1:4], flown[-1, 1:4]) > 1


def test_latch_at_makes_a_new_frame(tmp_path, day):
    result, rows, _ = second_flight(day, 16, tmp_path, "--latch-at", 0)
    assert (result.code, summary(tmp_path / "out")["frame"]["source"]) == (0, "unknown")
    assert_allclose(rows[0, 1:8], [0, 0, 0, *rows[0, 4:6], 0, 1], atol=0.02)


def test_a_frame_that_had_no_pose_at_the_start_is_not_taken(tmp_path):
    day = fly(tmp_path / "day", without(faulty(healthy(), ("restart", 17)), [ODOMETRY], 14, 18.5))
    result, _, _ = second_flight(day, 15, tmp_path)
    assert "had no pose when the recording began" in result.out


def test_a_latch_in_the_recording_is_made_again_and_compared(tmp_path, day):
    second_flight(day, 0, tmp_path)
    frame = summary(tmp_path / "out")["frame"]
    assert (frame["source"], frame["max_difference"] < 1e-5) == ("latched_in_recording", True)


def test_another_mount_shows_as_a_difference_from_what_was_flown(tmp_path, day):
    bag = record_from(day, 16, tmp_path)
    record(tmp_path / "other", healthy(), span=(0, 1), **{"mount.xyz": [0.25, 0.02, -0.04]})
    replay(tmp_path / "other", tmp_path / "out", bag=bag)
    assert summary(tmp_path / "out")["frame"]["max_difference"] == pytest.approx(0.1, abs=0.001)


def test_a_new_latch_on_the_aircraft_is_followed(tmp_path, monkeypatch):
    """The operator calls mission/relatch between the flights."""

    def relatch_at_18(chain, now, tick=AlignmentChain.tick):
        if now == ns(18):
            chain.services["mission/relatch"](now)
        tick(chain, now)

    with monkeypatch.context() as patch:
        patch.setattr(AlignmentChain, "tick", relatch_at_18)
        day = fly(tmp_path / "day", healthy())
    _, rows, flown = second_flight(day, 16, tmp_path)
    found = summary(tmp_path / "out")
    assert [latch["t"] for latch in found["latches"]] == pytest.approx([ns(18.3) / 1e9], abs=0.4)
    assert_allclose(rows[-1, 1:4], flown[-1, 1:4], atol=0.01)
    assert found["frame"]["max_difference"] < 0.01

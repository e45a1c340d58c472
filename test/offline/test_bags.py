"""Bags as they come."""

import os
import shutil
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from support import DATA, needs_data
from support.cli import cli, replay, summary
from vins_mission_tf.offline.bags import BagWriter, open_bag
from vins_mission_tf.ports import Delivery

MCAP, SQLITE = rosbag2.StoragePlugin.MCAP, rosbag2.StoragePlugin.SQLITE3
ROS2_TYPES = get_typestore(Stores.LATEST)
Mode = rosbag2.CompressionMode


@pytest.fixture(scope="module")
def original(simulated):
    with rosbag2.Reader(simulated / "bag") as reader:
        return [(c.topic, c.msgtype, receipt, raw) for c, receipt, raw in reader.messages()]


def write_ros2(path, messages, plugin=SQLITE, mode=Mode.NONE):
    writer, store = (
        rosbag2.Writer(path, version=9, storage_plugin=plugin),
        get_typestore(Stores.LATEST),
    )
    writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        topics = {
            t: writer.add_connection(t, m, typestore=store) for t, m in {m[:2] for m in messages}
        }
        for topic, _, receipt, raw in messages:
            writer.write(topics[topic], receipt, raw)
    return next(file for file in path.iterdir() if file.name != "metadata.yaml")


def write_ros1(path, messages, compression=None):
    writer, store = rosbag1.Writer(path), get_typestore(Stores.ROS1_NOETIC)
    if compression:
        writer.set_compression(compression)
    with writer:
        topics = {
            t: writer.add_connection(t, m, typestore=store) for t, m in {m[:2] for m in messages}
        }
        for topic, msgtype, receipt, raw in messages:
            writer.write(topics[topic], receipt, ROS2_TYPES.cdr_to_ros1(raw, msgtype))
    return path


WRITERS = {
    "sqlite": lambda p, m: write_ros2(p / "bag", m).parent.rename(p / "50% #1?") / "bag.db3",
    "sqlite, file compressed": lambda p, m: write_ros2(p / "bag", m, mode=Mode.FILE),
    "sqlite, messages compressed": lambda p, m: write_ros2(p / "bag", m, mode=Mode.MESSAGE),
    "mcap": lambda p, m: write_ros2(p / "飞行 1", m, MCAP),
    "mcap, chunks compressed": lambda p, m: write_ros2(p / "bag", m, MCAP, Mode.STORAGE),
    "ros 1": lambda p, m: write_ros1(p / "a.bag", m),
    "ros 1, lz4": lambda p, m: write_ros1(p / "a.bag", m, rosbag1.Writer.CompressionFormat.LZ4),
}


def read(path):
    with open_bag(path) as bag:
        return list(bag.messages(bag.topics)), bag.remarks


def same(found, original):
    return sorted(found) == sorted((topic, receipt, raw) for topic, _, receipt, raw in original)


@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_as_a_file_and_as_a_folder(tmp_path, original, kind):
    file = WRITERS[kind](tmp_path, original)
    for path in (file, file.parent):
        found, losses = read(path)
        assert (same(found, original), losses) == (True, [])


@pytest.mark.parametrize("kind", WRITERS)
def test_a_bag_cut_short_is_used_as_far_as_it_goes(tmp_path, simulated, original, kind):
    file = WRITERS[kind](tmp_path, original)
    (file.parent / "metadata.yaml").unlink(missing_ok=True)
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * 0.8)])
    found, _ = read(file.parent)
    assert len(found) > 0.6 * len(original)
    assert set(found) < {(topic, receipt, raw) for topic, _, receipt, raw in original}
    result = replay(simulated, tmp_path / "out", bag=file)
    assert (result.code, "cut short" in result.err) == (0, True)
    assert "bag" in [event["kind"] for event in summary(tmp_path / "out")["events"]]


def test_a_message_that_unpacks_to_over_a_megabyte_is_a_bad_one(tmp_path, simulated, original):
    topic, msgtype, receipt, raw = original[-1]
    swollen = [*original[:-1], (topic, msgtype, receipt, raw + bytes(2_000_000))]
    bag = write_ros2(tmp_path / "bag", swollen, mode=Mode.MESSAGE)
    assert replay(simulated, tmp_path / "out", bag=bag).code == 0
    assert summary(tmp_path / "out")["inputs"][topic]["dropped"] == 1


def test_messages_still_in_sqlites_log_are_read_and_the_bag_is_not_touched(tmp_path, original):
    file = write_ros2(tmp_path / "bag", original)
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages (topic_id, timestamp, data) VALUES (1, 1, x'00')")
        database.commit()
        crashed = shutil.copytree(file.parent, tmp_path / "crashed")
    before = {f: f.read_bytes() for f in crashed.iterdir()}
    assert len(read(crashed)[0]) == len(original) + 1
    assert {f: f.read_bytes() for f in crashed.iterdir()} == before


def test_a_split_bag_is_read_in_order_and_its_holes_are_stated(tmp_path, original):
    size = len(original) // 12 + 1
    for number in range(12):
        part = write_ros2(tmp_path / f"part{number}", original[number * size :][:size], MCAP)
        part.rename(tmp_path / f"bag_{number}.mcap")
    found, _ = read(tmp_path)
    assert [receipt for _, receipt, _ in found] == [receipt for _, _, receipt, _ in original]
    (tmp_path / "bag_11.mcap").write_bytes(b"")
    (tmp_path / "metadata.yaml").write_text("relative_file_paths: [bag_1.mcap, bag_12.mcap]")
    assert read(tmp_path)[1] == [
        "bag_12.mcap is missing",
        "bag_11.mcap cannot be read: it is empty",
    ]


def test_other_topics_are_never_decoded(tmp_path, simulated, original):
    images = [
        ("/image", "sensor_msgs/msg/Image", m[2], b"\x28\xb5\x2f\xfd junk") for m in original[::100]
    ]
    file = write_ros2(tmp_path / "bag", original + images)
    assert replay(simulated, tmp_path / "out", bag=file)[::2] == (0, "")


@pytest.mark.parametrize(
    "name", ["a.db3", "a.mcap", "a.bag", "a.db3.zstd", "a.csv", "missing", "."]
)
def test_what_is_no_bag_is_refused_in_one_line(tmp_path, simulated, name):
    if name[0] == "a":
        (tmp_path / name).write_text("t,x,y\n" * 50)
    result = replay(simulated, tmp_path / "out", bag=tmp_path / name)
    assert (result.code, result.err.count("\n"), (tmp_path / "out").exists()) == (2, 1, False)


EMPTY = ("empty_bag", "compressed_bag")
SAMPLES = sorted(
    [*filter(Path.is_dir, DATA.glob("bags/formats/*/*")), *DATA.glob("bags/recorded/*")]
)


@needs_data
@pytest.mark.parametrize(
    "path",
    [pytest.param(p, id=f"{p.parent.name}/{p.name}") for p in SAMPLES if p.name not in EMPTY],
)
def test_each_sample_is_read_and_refused_for_lacking_our_topics(tmp_path, simulated, path):
    messages, _ = read(path)
    result = replay(simulated, tmp_path / "out", bag=path)
    assert (result.code, "vins.topic is /odometry, which it does not hold" in result.err) == (
        2,
        True,
    )
    assert messages[0][0] in result.err
    assert all(raw[:1] == b"\x00" for _, _, raw in messages if len(raw) > 8)


@needs_data
@pytest.mark.parametrize("path", ["empty_bag", "history/compressed_bag"])
def test_a_bag_without_messages(tmp_path, simulated, path):
    assert read(DATA / "bags/formats" / path) == ([], [])
    assert "does not hold" in replay(simulated, tmp_path, bag=DATA / "bags/formats" / path).err


@needs_data
def test_the_ardrones_zero_quaternions_are_named(tmp_path):
    (tmp_path / "p.yaml").write_text(
        "vins: {topic: /ardrone/odometry/raw, pose_of: aircraft}\nattitude.topic: /ardrone/imu"
    )
    result = cli(
        "replay",
        DATA / "bags/recorded/ardrone.bag",
        "--params",
        tmp_path / "p.yaml",
        "--out",
        tmp_path / "out",
    )
    assert (result.code, "zero quaternion" in result.err) == (1, True)


@pytest.mark.parametrize("plugin", [SQLITE, MCAP])
def test_a_new_bag_without_messages(tmp_path, simulated, plugin):
    bag = write_ros2(tmp_path / "bag", [], plugin).parent
    assert read(bag) == ([], [])
    assert "It has no topics" in replay(simulated, tmp_path / "out", bag=bag).err


def test_a_topic_of_nothing_but_bad_messages_is_named(tmp_path, simulated, original):
    zeroed = [(*m[:3], m[3][:40].ljust(800, b"\0")) if m[0] == "/odometry" else m for m in original]
    result = replay(simulated, tmp_path / "out", bag=write_ros2(tmp_path / "bag", zeroed))
    assert (result.code, "zero quaternion (/odometry)" in result.err) == (1, True)


def test_an_mcap_without_chunks_is_read_even_if_a_message_is_out_of_order(tmp_path):
    def record(kind, body):
        return struct.pack("<BQ", kind, len(body)) + body

    def text(word):
        return struct.pack("<I", len(word)) + word

    magic, times = b"\x89MCAP0\r\n", (10, 30, 20)
    records = [
        record(1, text(b"ros2") + text(b"")),
        record(3, b"\1\0" + text(b"std_msgs/msg/Bool") + text(b"ros2msg") + text(b"bool data")),
        record(4, b"\7\0\1\0" + text(b"/armed") + text(b"cdr") + bytes(4)),
        *(record(5, struct.pack("<HIQQ", 7, 0, time, 0) + b"raw") for time in times),
        record(15, bytes(4)),
        record(2, bytes(20)),
    ]
    (tmp_path / "a.mcap").write_bytes(magic + b"".join(records) + magic)
    assert read(tmp_path) == ([("/armed", time, b"raw") for time in times], [])


def test_rosbags_reads_the_counts_times_and_qos_of_a_written_bag(tmp_path):
    with BagWriter(tmp_path / "50% #1?" / "bag") as bag:
        bag.topic("/silent", "px4_msgs/msg/VehicleOdometry", Delivery.BEST_EFFORT)
        write = bag.topic("/flag", "std_msgs/msg/Bool", Delivery.LATCHED)
        for time in range(1000, 2000):
            write(time, b"raw")
    with rosbag2.Reader((tmp_path / "50% #1?").rename(tmp_path / "plain") / "bag") as reader:
        assert (reader.start_time, reader.end_time, reader.message_count) == (1000, 2000, 1000)
        assert len(list(reader.messages())) == 1000
        found = [
            (c.topic, c.msgcount, qos.reliability.name, qos.durability.name)
            for c in reader.connections
            for qos in c.ext.offered_qos_profiles
        ]
    assert found == [
        ("/silent", 0, "BEST_EFFORT", "VOLATILE"),
        ("/flag", 1000, "RELIABLE", "TRANSIENT_LOCAL"),
    ]


def spoil_the_middle(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 5 : len(content) // 4] = bytes(len(content) // 4 - len(content) // 5)
    file.write_bytes(content)


def cut_to_a_fifth(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 5])


@pytest.mark.parametrize(
    ("plugin", "spoil"),
    [(SQLITE, spoil_the_middle), (SQLITE, cut_to_a_fifth), (MCAP, cut_to_a_fifth)],
)
def test_a_bag_of_which_most_is_lost_is_a_problem(tmp_path, simulated, original, plugin, spoil):
    spoil(write_ros2(tmp_path / "bag", original, plugin))
    assert replay(simulated, tmp_path / "out", bag=tmp_path / "bag").code == 1
    assert summary(tmp_path / "out")["latches"]
    result = cli("check", tmp_path / "bag", "--params", simulated / "params.yaml")
    assert (result.code, "damaged_bag" in result.out) == (1, True)


@pytest.mark.parametrize("receipt", [9 * 10**18, -(10**18)])
def test_an_impossible_receipt_time_loses_one_message(tmp_path, simulated, original, receipt):
    file = write_ros2(tmp_path / "bag", original)
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE messages SET timestamp = ? WHERE id = 900", [receipt])
    result = replay(simulated, tmp_path / "out", "--latch-at", 2, bag=file)
    assert (result.code, "impossible receipt time" in result.err) == (0, True)
    assert cli("check", file, "--params", simulated / "params.yaml").code == 0


def test_names_that_are_not_utf_8(tmp_path, simulated):
    name = os.fsdecode(b"fl\xfcg")
    flight = shutil.copytree(simulated, tmp_path / name)
    bag = (flight / "bag").rename(flight / name)
    assert replay(flight, flight / f"{name}.out", bag=bag).code == 0
    assert summary(flight / f"{name}.out")["recording"] == name
    cli("check", bag, "--params", flight / "params.yaml", "--write-params", tmp_path / "copy.yaml")
    assert cli("check", bag, "--params", tmp_path / "copy.yaml").code == 0


@pytest.mark.parametrize("kind", WRITERS)
def test_a_tail_of_zeros_is_damage_and_the_rest_is_read(tmp_path, original, kind):
    file = WRITERS[kind](tmp_path, original)
    content = file.read_bytes()
    file.write_bytes(content[: int(len(content) * 0.8)].ljust(len(content), b"\0"))
    with open_bag(file) as bag:
        assert len(list(bag.messages(bag.topics))) > 0.6 * len(original)
        assert "is zeros in its last 20%" in bag.damage[0]


def test_messages_that_an_index_promises_are_missed(tmp_path, original):
    file = write_ros2(tmp_path / "bag", original, MCAP)
    content = file.read_bytes()
    # A message's record of another kind is passed over without an error.
    first = content.index(original[100][3]) - 31
    file.write_bytes(content[:first] + b"\x80" + content[first + 1 :])
    with open_bag(file) as bag:
        assert len(list(bag.messages(bag.topics))) == len(original) - 1
        assert bag.damage == [f"bag.mcap has lost 1 of {len(original)} messages"]


def zero_a_page(file, start):
    with file.open("r+b") as content:
        content.seek(start)
        content.write(bytes(4096))


def first_chunk(file):
    with rosbag1.Reader(file) as reader:
        chunk = next(iter(reader.chunks.values()))
        return chunk.datapos, chunk.datapos + chunk.datasize


def test_zeros_over_a_ros_1_chunks_index_are_a_problem(tmp_path, simulated, original):
    file = write_ros1(tmp_path / "a.bag", original)
    with rosbag1.Reader(file) as reader:
        last = reader.chunks[max(reader.chunks)]
        lost = sum(reader.chunk_infos[-1].connection_counts.values())
    zero_a_page(file, last.datapos + last.datasize)
    assert read(file)[1] == [f"a.bag has lost {lost} of {len(original)} messages"]
    result = replay(simulated, tmp_path / "out", bag=file)
    assert (result.code, "a.bag has lost" in result.err) == (1, True)


def test_zeros_over_the_first_index_leave_the_chunk_before_it(tmp_path, original):
    file = write_ros1(tmp_path / "a.bag", original)
    zero_a_page(file, first_chunk(file)[1])
    with open_bag(file) as bag:
        assert len(list(bag.messages(bag.topics))) > len(original) / 3
        assert bag.damage[0].startswith("a.bag is unreadable in its last")


def test_zeros_inside_a_chunk_of_a_cut_ros_1_bag_are_damage(tmp_path, original):
    file = write_ros1(tmp_path / "a.bag", original)
    zero_a_page(file, sum(first_chunk(file)) // 2)
    os.truncate(file, file.stat().st_size * 9 // 10)
    with open_bag(file) as bag:
        assert bag.damage == ["a.bag is unreadable in the middle of a chunk"]


@pytest.mark.parametrize(("indexes", "encoding"), [("CHUNK", "ros2msg"), ("ALL", "unknown")])
def test_an_mcap_without_a_message_index_or_with_an_unknown_schema(tmp_path, indexes, encoding):
    from mcap.writer import IndexType, Writer

    with (tmp_path / "a.mcap").open("wb") as file:
        writer = Writer(file, index_types=IndexType[indexes])
        writer.start("ros2")
        schema = writer.register_schema("std_msgs/msg/Bool", encoding, b"bool data")
        channel = writer.register_channel("/armed", "cdr", schema)
        for time in (10, 20):
            writer.add_message(channel, time, b"raw", time)
        writer.finish()
    assert read(tmp_path) == ([("/armed", 10, b"raw"), ("/armed", 20, b"raw")], [])

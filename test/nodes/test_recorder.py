"""The flight recorder, without ROS. Its files are read with the mcap library's own reader."""

import os
import random
import resource
import signal
import time
from types import SimpleNamespace

import pytest

from support import ROOT, real
from support.cli import cli, summary
from support.scene import stamp
from vins_mission_tf import wire
from vins_mission_tf.chains.alignment import AlignmentChain
from vins_mission_tf.chains.mission.state import State
from vins_mission_tf.errors import InputError
from vins_mission_tf.events import Level, Status
from vins_mission_tf.nodes.notices import Notices
from vins_mission_tf.nodes.recorder import folder as folder_module
from vins_mission_tf.nodes.recorder import tap
from vins_mission_tf.nodes.recorder.batch import Batch
from vins_mission_tf.nodes.recorder.folder import Folder
from vins_mission_tf.nodes.recorder.writer import Flights
from vins_mission_tf.offline.host import ReplayHost
from vins_mission_tf.offline.simulation import Flight, in_order, inject, streams
from vins_mission_tf.offline.simulation.sensors import ATTITUDE, FLIGHT_IMU, ODOMETRY
from vins_mission_tf.offline.simulation.write import ENCODERS, write_settings
from vins_mission_tf.ports import Delivery
from vins_mission_tf.samples import SECOND
from vins_mission_tf.settings import Rig, load_settings
from vins_mission_tf.wire.preamble import TOPIC, Preamble

pytest.importorskip("mcap")
from mcap.exceptions import EndOfFile
from mcap.records import Channel, Message
from mcap.stream_reader import StreamReader

IMU, COUNT = ("/imu", "sensor_msgs/msg/Imu"), ("/count", "std_msgs/msg/UInt32")


def read(path):
    """Each message's topic, second and bytes, as far as the file goes."""
    topics, messages = {}, []
    try:
        for record in StreamReader(str(path)).records:
            if isinstance(record, Channel):
                topics[record.id] = record.topic
            elif isinstance(record, Message):
                messages.append((topics[record.channel_id], record.log_time / SECOND, record.data))
    except EndOfFile:
        pass
    return messages


def span(path):
    times = [second for topic, second, _ in read(path) if topic == "/imu"]
    assert times == [times[0] + step / 4 for step in range(len(times))]
    return times[0], times[-1]


class Writer:
    """The writer's logic, fed with one message for each quarter of a second."""

    def __init__(self, path, max_bytes=10**9, namespace="", size=1):
        self.said, self.number, self.size, self.path = [], 0, size, path
        folder, preamble = Folder(path, max_bytes, namespace), Preamble.of(load_settings())
        self.flights = Flights(folder, preamble, lambda *line: self.said.append(line))

    def run(self, seconds, flying):
        for _ in range(round(4 * seconds)):
            self.number = n = self.number + 1
            messages = [(IMU, n * SECOND // 4, os.urandom(self.size))]
            latched = [(COUNT, bytes([n % 256]))]
            self.flights.add(Batch(n, latched, messages, flying))
        return self

    def fly(self, seconds=2):
        return self.run(seconds, True).run(6, False)

    def files(self):
        return sorted(self.path.glob("*flight_*.mcap"))


def test_each_flight_gets_a_file_from_before_arming_to_after_disarming(tmp_path):
    writer = Writer(tmp_path / "new/folder").run(100, False)
    assert not writer.files()
    writer.run(10, True).run(3, False).run(10, True).run(100, False).fly()
    first, second = writer.files()
    assert span(first) == (69.5, 128)
    assert span(second) == (192.5, 230)
    (topic, _, preamble), latched, *_ = read(first)
    assert topic == TOPIC
    assert Preamble.decode(preamble).parameters["vins.topic"] == load_settings().vins.topic
    assert latched == ("/count", 69.5, bytes([278 % 256]))


def test_a_power_cut_loses_only_what_came_since_the_last_second(tmp_path, monkeypatch):
    on_disk, fsync = {}, os.fsync

    def note(file):
        fsync(file)
        on_disk.update({path: path.read_bytes() for path in writer.files()})

    monkeypatch.setattr(os, "fsync", note)
    writer = Writer(tmp_path / "flights")
    writer.run(10, True)
    for _ in range(8):
        (content,) = on_disk.values()
        (tmp_path / "cut.mcap").write_bytes(content)
        assert span(tmp_path / "cut.mcap")[1] > writer.number / 4 - 1
        writer.run(0.25, True)
    writer.flights.close()


def test_it_keeps_under_the_limit_by_deleting_only_its_own_oldest_files(tmp_path):
    Writer(tmp_path, namespace="/uav2").fly()
    Writer(tmp_path).fly().files()[0].rename(tmp_path / "the good one.mcap")
    (tmp_path / "flight_0001_2020-01-01_00-00-00.mcap").write_bytes(bytes(20_000_000))
    (tmp_path / "flight_0002_2020-01-01_00-00-00.mcap").symlink_to(tmp_path / "the good one.mcap")
    (tmp_path / "flight_0003_2020-01-01_00-00-00.mcap").mkdir()
    others, draw, made = set(tmp_path.iterdir()), random.Random(1), set()
    writer = Writer(tmp_path, max_bytes=10**7, size=20_000)
    for _ in range(12):
        for flying in [True] * draw.choice([2, 20, 150]) + [False] * draw.choice([1, 6, 40]):
            own = set(writer.run(1, flying).files()) - others
            made |= own
            assert sum(path.stat().st_size for path in own) <= 10**7
            assert sorted(own) == sorted(made)[-len(own) :]
    writer.flights.close()
    assert others < set(tmp_path.iterdir())
    assert len(made) > 8
    assert len(own) > 1


def test_a_hole_ends_a_file(tmp_path):
    writer = Writer(tmp_path).run(5, True)
    writer.number += 8
    assert list(map(span, writer.fly().files())) == [(0.25, 5), (7.25, 14)]


def test_a_full_disk_is_named_before_the_flight_and_recording_goes_on_after(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(folder_module, "MIN_FREE", 10**18)
        writer = Writer(tmp_path).run(1, False)
        assert writer.said[-1][0] is Level.WARN
        assert not writer.run(5, True).files()
    assert span(*writer.fly().files()) == (0.25, 13)
    assert writer.said[-1][0] is Level.OK


class Aircraft:
    """The tap, with its real writer."""

    def __init__(self, folder):
        self.log, self.now, self.is_armed = [], 0, None
        self.settings, self.state = load_settings(None, {"record.folder": str(folder)}), None
        add = self.log.append
        self.notices = Notices(SimpleNamespace(info=add, warning=add, error=add))
        self.recorder = tap.Recorder(self, self.notices)
        self.imu = self.recorder.tap(*IMU)

    def armed(self, now):
        return self.is_armed

    def run(self, seconds, size=1):
        for _ in range(round(4 * seconds)):
            self.now += SECOND // 4
            self.recorder.tick(self.now)
            self.imu(os.urandom(size), self.now)

    def run_until_said(self, text, size=1):
        give_up = time.monotonic() + 30
        while not any(text in line for line in self.log):
            assert time.monotonic() < give_up, self.log
            self.run(0.25, size)
            time.sleep(0.005)
        return self.notices.added_to(Status(Level.OK, "ready"))


@pytest.fixture
def aircraft(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    aircraft = Aircraft(tmp_path)
    yield aircraft
    aircraft.recorder.writer.kill()
    aircraft.recorder.close()


def test_without_an_arming_topic_it_records_from_the_first_pose(aircraft, tmp_path):
    aircraft.recorder.tap(*COUNT, latched=True)(b"7", 1)
    aircraft.run(50)
    aircraft.state = State.READY
    aircraft.run(10)
    aircraft.is_armed = False
    aircraft.run(1)
    aircraft.is_armed = None
    aircraft.run(60)
    aircraft.recorder.close()
    (file,) = tmp_path.glob("*.mcap")
    assert span(file) == (19.25, 64.75)
    assert read(file)[1] == ("/count", 19.25, b"7")


def test_a_file_that_begins_long_after_the_latch_is_replayed_as_it_was_flown(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    flight = Flight(seed=5, rest=36, duration=44, imu_rate=100, odometry_rate=10)
    write_settings(flight, tmp_path)
    more = {"record.folder": str(tmp_path), "autopilot.armed_topic": "armed"}
    chain = AlignmentChain(load_settings(tmp_path / "params.yaml", more))
    host, log = ReplayHost([chain]), SimpleNamespace(info=print, warning=print, error=print)
    recorder = tap.Recorder(chain, Notices(log))
    host.each_tick.append(recorder.tick)
    for port in chain.outputs:
        keep = recorder.tap(port.topic, port.msgtype, port.delivery is Delivery.LATCHED)
        encode = wire.encoder(port)
        host.listen(port, lambda sample, keep=keep, encode=encode: keep(encode(sample), host.now))
    encoders = ENCODERS | {"/armed": ("std_msgs/msg/Bool", wire.encode.boolean())}
    data = inject(streams(flight, [ODOMETRY, ATTITUDE, FLIGHT_IMU]), "jump", stamp(41), True)
    data["/armed"] = [(stamp(0.1), False), (stamp(35), True)]
    receivers = {
        port.topic: [
            recorder.tap(port.topic, encoders[port.topic][0], port.delivery is Delivery.LATCHED),
            wire.receiver(port, encoders[port.topic][0]),
        ]
        for port in chain.inputs
        if port.topic in data
    }
    host.run(((t, receipt, encoders[t][1](s)) for t, receipt, s in in_order(data)), receivers)
    while recorder._backlog:
        recorder.tick(host.now)
        time.sleep(0.005)
    recorder.close()
    recorder.writer.wait()

    (file,) = tmp_path.glob("*.mcap")
    assert cli("replay", file, "--out", tmp_path / "out").code < 2
    found = summary(tmp_path / "out")
    assert found["frame"]["source"] == "flown"
    assert found["frame"]["max_difference"] < 0.01
    assert real.table(tmp_path / "out/odometry.csv")[-1, 0] > stamp(43) / SECOND


def test_a_writer_that_hangs_or_dies_never_holds_the_node_up(aircraft, monkeypatch):
    monkeypatch.setattr(tap, "MAX_BACKLOG", 2_000_000)
    aircraft.is_armed = True
    aircraft.recorder.writer.send_signal(signal.SIGSTOP)
    assert "too slow" in aircraft.run_until_said("too slow", 100_000).message
    aircraft.recorder.writer.send_signal(signal.SIGCONT)
    assert aircraft.run_until_said("flight_0002").level is Level.OK
    aircraft.recorder.writer.kill()
    assert aircraft.run_until_said("has stopped").level is Level.WARN


def test_a_write_that_fails_is_in_the_status_and_the_next_file_begins(aircraft):
    resource.prlimit(aircraft.recorder.writer.pid, resource.RLIMIT_FSIZE, (10**6, -1))
    aircraft.is_armed = True
    assert "File too large" in aircraft.run_until_said("cannot record", 20_000).message
    resource.prlimit(aircraft.recorder.writer.pid, resource.RLIMIT_FSIZE, (-1, -1))
    aircraft.log.clear()
    assert aircraft.run_until_said("recording").level is Level.OK


def test_without_the_library_the_status_says_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "mcap.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{ROOT}")
    aircraft = Aircraft(tmp_path)
    aircraft.run_until_said("add mcap")
    aircraft.recorder.writer.wait()
    aircraft.run(2)
    aircraft.recorder.close()
    assert "add mcap" in aircraft.run_until_said("").message


@pytest.mark.parametrize("file", sorted(ROOT.glob("config/*.yaml")), ids=lambda file: file.stem)
def test_the_preamble_gives_the_same_aircraft_back(file, tmp_path):
    settings = load_settings(file, {"tf.prefix": "", "gnss.topic": ""}, "uav7")
    back = Preamble.decode(Preamble.of(settings).encode()).unpack(tmp_path)
    assert Rig.from_settings(back) == Rig.from_settings(settings)
    assert back.context.namespace == "/uav7"
    pairs = zip(settings.parameters(), back.parameters(), strict=True)
    assert {a[0] for a, b in pairs if a != b} <= {"vins.config", "record.folder"}


def test_a_damaged_preamble_and_a_later_format_are_named():
    raw = Preamble("", {}, None).encode()
    with pytest.raises(InputError, match="upgrade"):
        Preamble.decode(raw.replace(b'"format": 1', b'"format": 2'))
    for length in range(len(raw) - 1):
        with pytest.raises(InputError, match="is damaged"):
            Preamble.decode(raw[:length])

import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose
from rosbags.highlevel import AnyReader
from scipy.integrate import cumulative_trapezoid
from scipy.spatial.transform import Rotation as Scipy

from support import ROOT, real
from support.cli import cli, replay, summary
from vins_mission_tf import wire
from vins_mission_tf.geometry import Pose
from vins_mission_tf.offline.bags import BagWriter, open_bag
from vins_mission_tf.offline.envelope import Envelope
from vins_mission_tf.offline.simulation import FAULTS, Flight, streams
from vins_mission_tf.samples import StampedPose


def test_the_simulated_imu_integrates_to_the_simulated_truth():
    flight = Flight(seed=5, duration=8, noise=0)
    samples = [
        sample for _, sample in streams(flight, ["/mavros/imu/data_raw"])["/mavros/imu/data_raw"]
    ]
    rates, attitudes = np.array([s.rate for s in samples]), [Scipy.from_quat(flight.pose(0).R)]
    for step in Scipy.from_rotvec((rates[1:] + rates[:-1]) / 400):
        attitudes.append(attitudes[-1] * step)
    a = Scipy.concatenate(attitudes).apply([s.force for s in samples]) - (0, 0, 9.80665)
    p = cumulative_trapezoid(cumulative_trapezoid(a, dx=0.005, axis=0, initial=0), dx=0.005, axis=0)
    assert_allclose(p[-1], flight.position(7.995), atol=0.01)
    assert min(np.linalg.norm(p[-1]), 50 * flight.pose(0).R.tilt()) > 1


@pytest.mark.parametrize("mode", [[], ["--stereo-only"]])
def test_a_simulated_flight_replays_to_its_truth(tmp_path, mode):
    assert cli("simulate", "--out", tmp_path / "in", "--duration", 10, *mode).code == 0
    assert replay(tmp_path / "in", tmp_path / "out").code == 0
    figures = real.figures(tmp_path / "in/truth.csv", tmp_path / "out")
    assert max(figures["position"], figures["velocity"]) < 0.05
    assert max(figures["flight_imu"], figures["camera_imu"]) < 0.15


FAILING = {"stop", "steps", "runaway", "runaway-up", "freeze", "zero-stamps", "slow-restart"}
FAILING |= {"heading-jump"}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_gives_its_exit_code(tmp_path, fault):
    cli("simulate", "--out", tmp_path / "in", "--duration", 9.5, "--fault", f"{fault}@6")
    result = replay(tmp_path / "in", tmp_path / "out")
    assert (result.code, bool(result.err)) == (fault in FAILING, fault in FAILING)


def test_the_files(tmp_path, simulated):
    replay(simulated, tmp_path)
    assert (
        (tmp_path / "odometry.csv")
        .read_text()
        .startswith("t,x,y,z,qx,qy,qz,qw,vx,vy,vz\n1700000001.05")
    )
    assert (tmp_path / "camera_imu.csv").read_text().startswith("t,ax,ay,az\n")
    rows = real.table(tmp_path / "odometry.csv")
    assert_allclose(np.loadtxt(tmp_path / "trajectory.tum"), rows[:, :8])
    assert summary(tmp_path)["inputs"]["/odometry"]["received"] == 200

    metadata = yaml.safe_load((tmp_path / "bag/metadata.yaml").read_text())[
        "rosbag2_bagfile_information"
    ]
    topics = {t["topic_metadata"]["name"]: t for t in metadata["topics_with_message_count"]}
    # Humble reads only sqlite3 by default, and only a QoS that is a string; 1 is transient local.
    assert metadata["storage_identifier"] == "sqlite3"
    assert (
        yaml.safe_load(topics["/tf_static"]["topic_metadata"]["offered_qos_profiles"])[0][
            "durability"
        ]
        == 1
    )
    assert topics["/mission/odometry"]["message_count"] == len(rows)
    with AnyReader([tmp_path / "bag"]) as reader:
        messages = [reader.deserialize(raw, c.msgtype) for c, _, raw in reader.messages()]
    children = {t.child_frame_id for m in messages for t in getattr(m, "transforms", ())}
    assert children == {
        "autopilot",
        "base_link",
        "base_level",
        "camera_link",
        "vins_camera_optical",
        "world",
        "north",
        "enu",
    }


@pytest.mark.parametrize("name", ["flight #1", "why?", "100%41", "飞行"])
def test_any_folder_name_holds_the_whole_bag(tmp_path, simulated, name):
    assert replay(simulated, tmp_path / name / "out").code == 0
    assert [entry.name for entry in tmp_path.iterdir()] == [name]
    with open_bag(tmp_path / name / "out/bag") as bag:
        poses = list(bag.messages(["/mission/odometry"]))
    assert len(poses) == summary(tmp_path / name / "out")["rows"]["odometry.csv"] > 100


def test_latch_at(tmp_path, simulated):
    assert replay(simulated, tmp_path, "--latch-at", 2).code == 0
    assert summary(tmp_path)["latches"][0]["t"] == pytest.approx(1700000002, abs=0.11)
    result = replay(simulated, tmp_path, "--latch-at", 6)
    assert (result.code, "armed" in result.err) == (1, True)
    assert replay(simulated, tmp_path, "--latch-at", 60).code == 2


@pytest.mark.parametrize("seconds", [0.47, 2, -20, 4000])
def test_the_recorders_own_clock_changes_nothing(tmp_path, simulated, seconds):
    with open_bag(simulated / "bag") as source, BagWriter(tmp_path / "bag") as bag:
        for topic, receipt, raw in source.messages(source.topics):
            bag.topic(topic, source.topics[topic])(receipt + round(seconds * 1e9), raw)
    assert replay(simulated, tmp_path / "plain").code == 0
    result = replay(simulated, tmp_path / "out", bag=tmp_path / "bag")
    assert (result.code, f"clock is {seconds:+.2f} s off" in result.err) == (0, True)
    plain, moved = (real.table(tmp_path / name / "odometry.csv") for name in ("plain", "out"))
    assert_allclose(moved, plain, rtol=0, atol=1e-5)
    assert cli("check", tmp_path / "bag", "--params", simulated / "params.yaml").code == 0


def test_a_bag_of_vr_poses(tmp_path):
    encode = wire.ENCODERS["geometry_msgs/msg/PoseStamped"]("vr")
    with BagWriter(tmp_path / "bag") as bag:
        write = bag.topic("/vr/head", "geometry_msgs/msg/PoseStamped")
        write(10**9, encode(StampedPose(10**9, Pose((1.0, 2.0, 3.0)))))
    assert cli("replay", tmp_path / "bag", "--out", tmp_path / "out").code == 0
    assert_allclose(real.table(tmp_path / "out/pico_head.csv"), [[1, -3, -1, 2, 0, 0, 0, 1]])


def test_it_replaces_only_what_it_wrote(tmp_path, simulated):
    (tmp_path / "odometry.csv").write_text("mine")
    result = replay(simulated, tmp_path)
    assert (result.code, (tmp_path / "odometry.csv").read_text()) == (2, "mine")
    assert replay(simulated, simulated).code == 2

    out = tmp_path / "out"
    replay(simulated, out)
    (out / "notes.txt").write_text("mine")
    assert (replay(simulated, out).code, (out / "notes.txt").read_text()) == (0, "mine")
    shutil.rmtree(out / "bag")
    shutil.copytree(simulated / "bag", out / "bag")
    assert "holds the input" in replay(simulated, out, bag=out / "bag").err


def test_a_users_files_in_the_bags_folder_are_kept(tmp_path, simulated):
    out = tmp_path / "out"
    replay(simulated, out)
    (out / "bag/plots").mkdir()
    mine = [out / "bag/notes.txt", out / "bag/plots/height.png"]
    for file in mine:
        file.write_text("mine")
    assert replay(simulated, out).code == 0
    assert [file.read_text() for file in mine] == ["mine", "mine"]

    (out / "bag/bag.db3").rename(out / "bag/my_flight_0.db3")
    (out / "bag/metadata.yaml").write_text("mine")
    assert "was not written by replay" in replay(simulated, out).err
    assert (out / "bag/metadata.yaml").read_text() == "mine"


def command(flight, out):
    arguments = ["replay", flight / "bag", "--params", flight / "params.yaml", "--out", out]
    return [sys.executable, "-m", "vins_mission_tf.cli", *arguments]


def test_a_full_disk_leaves_the_earlier_output_whole(tmp_path, simulated):
    replay(simulated, tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    result = subprocess.run(
        command(simulated, tmp_path),
        cwd=ROOT,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_nothing(tmp_path, simulated, number):
    # A shell's background job would hand down an ignored SIGINT.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command(simulated, tmp_path / "out"), cwd=ROOT, preexec_fn=heed
    ) as process:
        while process.poll() is None and not any(tmp_path.glob("*/odometry.csv")):
            time.sleep(0.002)
        process.send_signal(number)
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [])


def test_thinning_keeps_spikes_and_holes():
    envelope, random = Envelope(["a", "b"]), np.random.default_rng(0)
    times = np.delete(np.arange(400_000) / 200, slice(9000, 9400))
    values = random.normal(size=(len(times), 2))
    values[[5, 123_456], [0, 1]] = 50, -60
    for rows in np.array_split(np.arange(len(times)), 100):
        envelope.extend(times[rows], values[rows])
    assert len(envelope.times) < 5000
    assert (envelope.values.max(), envelope.values.min()) == (50, -60)
    assert envelope.gaps == [times[8999]]
    assert times[8999] in envelope.times


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        (None, [], "--params FILE is needed"),
        (
            "vins: {topic: /mavros/imu/data, pose_of: aircraft}",
            [],
            "its type is sensor_msgs/msg/Imu",
        ),
        ("vins.topic: ''", ["--latch-at", 2], "--latch-at needs vins.topic"),
        ("vins.topic: ''", ["--truth", "/odometry"], "--truth needs the odometry"),
        (
            "vins.pose_of: aircraft",
            ["--truth", "/mavros/imu/data"],
            "its type is sensor_msgs/msg/Imu",
        ),
    ],
)
def test_what_cannot_be_replayed_is_refused_in_one_line(
    tmp_path, simulated, changes, arguments, message
):
    if changes:
        (tmp_path / "p.yaml").write_text(changes)
        arguments = [*arguments, "--params", tmp_path / "p.yaml"]
    result = cli("replay", simulated / "bag", "--out", tmp_path / "out", *arguments)
    assert (result.code, result.err.count("\n"), message in result.err) == (2, 1, True)
    assert not (tmp_path / "out").exists()


def test_a_terminal_gets_a_progress_bar_and_the_same_result(tmp_path, simulated):
    screen, terminal = pty.openpty()
    subprocess.run(["stty", "rows", "24", "cols", "80"], stdin=terminal, check=True)
    result = subprocess.run(command(simulated, tmp_path), cwd=ROOT, stderr=terminal)
    assert (result.returncode, b"replay:" in os.read(screen, 4096)) == (0, True)
    assert summary(tmp_path)["inputs"]["/odometry"]["received"] == 200
    os.close(screen)
    os.close(terminal)

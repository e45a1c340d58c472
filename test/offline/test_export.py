"""`export`, read back with pyarrow and FFmpeg."""

import json

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pyarrow import parquet

from support import ROOT
from support import demonstration as demo
from support.cli import cli
from support.hand import manuals_parameters
from support.rosbags_messages import RosbagsMessages
from vins_mission_tf.offline.bags import open_bag

CAMERA, TASK = "observation.images.wrist_image_raw", '=放 the "cube"\nin the box'
POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")


def export(folder, rows, *arguments):
    bag, parameters = demo.write(folder / "bag", rows), manuals_parameters(folder)
    options = ("--params", parameters, "--out", folder / "set", "--task", TASK)
    return cli("export", bag, *options, *arguments)


def table(folder, name="data/chunk-000/file-000"):
    columns = parquet.read_table(folder / f"set/{name}.parquet").to_pydict()
    return {key: np.array(values) for key, values in columns.items()}


def video(folder, episode=0, key=CAMERA):
    with av.open(str(folder / f"set/videos/{key}/chunk-000/file-{episode:03d}.mp4")) as file:
        return np.array([frame.to_ndarray(format="rgb24") for frame in file.decode()])


def without(rows, topic, start=0, end=np.inf):
    return [row for row in rows if not (row[1] == topic and start <= row[0] < end)]


@pytest.fixture(scope="module")
def two():
    return list(demo.messages(["keep", "keep"]))


def test_kept_episodes_become_frames_and_videos(tmp_path):
    result = export(tmp_path, demo.messages(["keep", "discard", "lose", "keep", "none"]))
    assert (result.code, result.out) == (1, "Episodes: 2 exported, 1 discarded, 2 left out\n")
    assert "episode 3 at 8.5 s is left out: right_controller: its position is" in result.err
    assert "episode 5 at 16.5 s is left out: it was neither kept nor discarded" in result.err

    info, data = json.loads((tmp_path / "set/meta/info.json").read_text()), table(tmp_path)
    assert [info[k] for k in ("codebase_version", "fps", "total_frames")] == ["v3.0", 30, 182]
    features = info["features"]
    assert features["action"]["names"] == ["right_gripper", *(f"right_target.{k}" for k in POSE)]
    tool = [f"right_end_effector.{k}" for k in POSE]
    assert features["observation.state"]["names"] == ["elbow.pos", *tool, "wrist.pos"]
    assert_allclose(data["timestamp"], np.tile(np.arange(91) / 30, 2), atol=1e-6)
    t = demo.BEGIN + data["frame_index"] / 30 + data["episode_index"] * 3 * demo.PERIOD
    action, state = data["action"], data["observation.state"]
    assert_allclose(state[:, [0, -1]], np.column_stack([-t, t]), atol=0.012)
    assert_allclose(state[:, 3], 0.3 + demo.lift(t - 0.1), atol=0.002)
    assert_allclose(action[:, 3], 0.3 + demo.lift(t), atol=0.002)
    assert_allclose(np.vstack([action, state[:, :8]])[:, 4:], [(1, 0, 0, 0)] * 364, atol=1e-6)
    assert set(action[demo.closed(t - 0.02) & demo.closed(t), 0]) == {0}
    assert_allclose(action[~(demo.closed(t - 0.07) | demo.closed(t + 0.01)), 0], 0.04)

    frames = np.vstack([video(tmp_path, 0), video(tmp_path, 1)])
    assert list(frames.shape) == [182, *features[CAMERA]["shape"]] == [182, 48, 64, 3]
    assert_allclose(frames[:, 9, 9], [demo.colour(each) for each in t], atol=6)
    episodes = table(tmp_path, "meta/episodes/chunk-000/file-000")
    assert episodes["dataset_to_index"].tolist() == [91, 182]
    assert episodes["tasks"][0] == table(tmp_path, "meta/tasks")["task"] == [TASK]
    pandas = parquet.read_schema(tmp_path / "set/meta/tasks.parquet").pandas_metadata
    assert (pandas["index_columns"], pandas["columns"][0]["pandas_type"]) == (["task"], "unicode")
    stats = json.loads((tmp_path / "set/meta/stats.json").read_text())
    assert_allclose(stats["action"]["std"], action.std(axis=0), atol=1e-6)
    assert_allclose(np.ravel(stats[CAMERA]["mean"]), np.divide((120, 200, 30), 255), atol=0.01)


def test_a_replay_reproduces_the_buttons_and_recorded_outputs_give_the_same_set(tmp_path, two):
    replayed, recorded = tmp_path / "a", tmp_path / "b"
    assert "those of a replay" in export(replayed, two, "--fps", 10).err
    cli("replay", replayed / "bag", "--params", replayed / "arm.yaml", "--out", tmp_path / "r")
    events = json.loads((tmp_path / "r/summary.json").read_text())["events"]
    marks = [event["detail"] for event in events if event["kind"] == "episode"]
    assert marks == ["1 started", "1 kept", "2 started", "2 kept"]
    with open_bag(tmp_path / "r/bag") as bag:
        rows = [
            ((time - demo.START) / 1e9, topic, bag.topics[topic], raw)
            for topic, time, raw in bag.messages(bag.topics)
        ]
    robot = [row for row in two if not row[1].startswith("/vr/")]
    result = export(recorded, sorted(robot + rows, key=lambda row: round(row[0] * 90)), "--fps", 10)
    assert (result.code, result.err) == (0, "")
    for key, column in table(replayed).items():
        assert_allclose(table(recorded)[key], column)

    marks = [row for row in rows if row[1] == "/pico/episode"]
    result = export(tmp_path / "c", robot + marks)
    assert (result.code, "/pico/right_target must be recorded" in result.err) == (2, True)
    result = export(tmp_path / "d", robot + without(rows, "/pico/episode", end=1))
    assert "episode 1 at 3.5 s is left out: its start was not recorded" in result.err


@pytest.mark.parametrize(
    ("topic", "start", "reason"),
    [
        ("/joint_states", 1.2, "elbow.pos is silent"),
        ("/joint_states", 0, "elbow.pos is missing at its start"),
        ("/wrist/image_raw", 1.2, "/wrist/image_raw is silent"),
        ("/tf", 1.2, "out of date"),
    ],
)
def test_an_episode_with_a_hole_is_left_out(tmp_path, two, topic, start, reason):
    result = export(tmp_path, without(two, topic, start, 2))
    assert (result.code, "episode 1 at 0.5 s" in result.err, reason in result.err) == (
        1,
        True,
        True,
    )
    assert table(tmp_path)["observation.state"][0, -1] == pytest.approx(4.5)
    assert_allclose(video(tmp_path)[[0, -1], 0, 0], [demo.colour(0.5), demo.colour(3.5)], atol=6)


def test_an_episode_with_a_nan_is_left_out(tmp_path, two):
    def spoilt(t, topic, msgtype, raw):
        if topic == "/joint_states" and 1 < t < 1.1:
            raw = raw.replace(np.float64(t).tobytes(), np.float64("nan").tobytes())
        return t, topic, msgtype, raw

    result = export(tmp_path, [spoilt(*row) for row in two])
    assert "episode 1 at 0.5 s is left out: wrist.pos is NaN" in result.err


def test_an_arm_that_was_moved_between_episodes_is_not_sent_back(tmp_path, two):
    def moved(t, topic, msgtype, raw):
        if topic == "/tf" and t > 4:
            raw = raw.replace(np.float64(0.4).tobytes(), np.float64(0.6).tobytes())
        return t, topic, msgtype, raw

    assert export(tmp_path, [moved(*row) for row in two]).code == 0
    assert_allclose(table(tmp_path)["action"][:, 1], np.repeat([0.4, 0.6], 91))


def test_a_camera_that_stays_unreadable_gives_no_frozen_video(tmp_path, two):
    rows = [(*row[:3], b"") if row[2] == demo.IMAGE and 1 < row[0] < 2 else row for row in two]
    result = export(tmp_path, rows)
    assert (result.code, "cannot be read; choose other --cameras" in result.err) == (2, True)
    assert {entry.name for entry in tmp_path.iterdir()} == {"bag", "arm.yaml"}


def camera(kind):
    """The type and bytes of an image of one colour, with an odd size and padded rows."""
    library, rgb = RosbagsMessages(), np.full((31, 45, 3), (220, 120, 20), np.uint8)
    if kind in ("png", "mjpeg"):
        codec = av.CodecContext.create(kind, "w")
        codec.height, codec.width, codec.time_base = 31, 45, 1
        codec.pix_fmt = "rgb24" if kind == "png" else "yuvj420p"
        (packet,) = codec.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")) + codec.encode()
        msgtype, fields = "sensor_msgs/msg/CompressedImage", {"data": np.frombuffer(packet, "u1")}
    else:
        pixel = {"rgb8": [220, 120, 20], "bgra8": [20, 120, 220, 9], "mono8": [99], "16UC1": [1, 1]}
        row = pixel[kind] * 45 + [0, 0, 0]
        fields = {"encoding": kind, "height": 31, "width": 45, "step": len(row)}
        msgtype, fields = demo.IMAGE, fields | {"data": np.uint8(row * 31)}
    return msgtype, library.serialise(library.make(msgtype, **fields))


def test_every_camera_that_gives_a_picture_gives_a_video(tmp_path, two):
    kinds = ("rgb8", "bgra8", "mono8", "png", "mjpeg", "16UC1")
    cameras = {f"/{kind}": camera(kind) for kind in kinds} | {"/rgb8/compressed": camera("png")}
    rows = [(n / 10, topic, *message) for n in range(80) for topic, message in cameras.items()]
    rows += [
        (1.05, "/png", cameras["/png"][0], b"\0\1\0\0"),
        (1, "/joint_states", demo.JOINTS, b""),
    ]
    result = export(tmp_path, two + rows)
    assert (result.code, "/16UC1 has no image" in result.err) == (0, True)
    assert "/png has images that cannot be read" in result.err
    assert "/joint_states has messages that cannot be read" in result.err
    assert len(list((tmp_path / "set/videos").iterdir())) == 6
    for kind in kinds[:-1]:
        frames = video(tmp_path, 0, f"observation.images.{kind}")
        assert frames.shape == (91, 32, 46, 3)
        assert (
            abs(frames[:, 9, 9] - np.array([99] if kind == "mono8" else [220, 120, 20])).max() < 6
        )


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        (("--fps", 0), "--fps of 1 to 120"),
        (("--task", " "), "some text for --task"),
        (("--joints", "/tf"), "/tf is no JointState"),
        (("--cameras", "/nose"), "--cameras: /nose has no image"),
        (("--params", ROOT / "config/mission.yaml"), "with pico.clutch"),
    ],
)
def test_bad_arguments_write_nothing(tmp_path, two, arguments, line):
    result = export(tmp_path, two, *arguments)
    assert (result.code, line in result.err, (tmp_path / "set").exists()) == (2, True, False)


def test_without_joints_and_cameras_and_with_a_task_that_is_not_utf8(tmp_path, two):
    arguments = ("--joints", "", "--task", "caf\udce9", "--cameras")
    assert export(tmp_path, without(two, "/joint_states"), *arguments).code == 0
    assert table(tmp_path, "meta/tasks")["task"] == ["caf\\udce9"]
    assert table(tmp_path)["observation.state"].shape == (182, 7)
    assert not (tmp_path / "set/videos").exists()


def test_no_episode_gives_no_set_and_no_folder_is_overwritten(tmp_path, two):
    result = export(tmp_path / "a", without(two, "/vr/left_joy"))
    assert (result.code, (tmp_path / "a/set").exists()) == (1, False)
    (tmp_path / "set").mkdir()
    (tmp_path / "set/mine").write_text("kept")
    assert (export(tmp_path, two).code, (tmp_path / "set/mine").read_text()) == (2, "kept")

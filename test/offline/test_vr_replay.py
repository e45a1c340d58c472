import json
import math
import re

import pytest
from numpy.testing import assert_allclose

from support import real
from support.cli import cli
from vins_mission_tf.geometry import Pose
from vins_mission_tf.offline.bags import BagWriter
from vins_mission_tf.samples import StampedPose, Transform, Transforms
from vins_mission_tf.vr_samples import Buttons, StampedButtons
from vins_mission_tf.wire import ENCODERS

START = 1_700_000_000 * 10**9


def replay_log(folder, pose_at):
    """Sixteen seconds at 90 Hz. The head is tracked, and the hands, which hold controllers, not."""
    lines = [
        {
            "timeStampNs": START + n * 10**9 // 90,
            "Head": {"pose": f"{n / 9999},0.1,0,0,0,0,1"} if pose_at(0) else None,
            "Hand": {"leftHand": {"isActive": 0}},
            "Controller": {"right": {"pose": pose_at(n / 90) or "0,0,0,0,0,0,0"}},
        }
        for n in range(16 * 90)
    ]
    (folder / "log.txt").write_text("\n".join(map(json.dumps, lines)))
    result = cli("replay", folder / "log.txt", "--out", folder / "out")
    return result, json.loads((folder / "out/summary.json").read_text())


def test_five_losses_and_two_jumps_are_counted_and_shown(tmp_path):
    def pose_at(t):
        if t < 10 and 1 <= t % 2 < 1.5:
            return "0,0,0,0,0,0,1"
        turn = "0,0.7071,0,0.7071" if t >= 14 else "0,0,0,1"
        return f"{0.1 * math.sin(t) + 0.73 * (t >= 12)},1,-0.4,{turn}"

    result, summary = replay_log(tmp_path, pose_at)
    line = "right_controller: 5 losses and 2 jumps, 4.3 s without a pose"
    assert (result.code, summary["ok"], summary["problems"]) == (1, False, [line])
    assert list(summary["vr_devices"]) == ["head", "right_controller"]
    gaps = summary["vr_devices"]["right_controller"]["gaps"]
    assert [gap[0] - START / 1e9 for gap in gaps] == pytest.approx(
        [1, 3, 5, 7, 9, 12, 14], abs=0.02
    )
    page = (tmp_path / "out/report.html").read_text()
    assert line in result.err
    assert line in page
    assert "<td>right_controller</td><td>5</td><td>2</td>" in page
    assert len(re.findall(r'"fillcolor": ?"#d1343f"', page)) == 7 * 2  # in the plot of each device


def test_hands_that_were_never_active_are_not_losses(tmp_path):
    result, summary = replay_log(tmp_path, lambda t: f"{0.1 * math.sin(t)},1,-0.4,0,0,0,1")
    assert (result.code, summary["vr_devices"]["right_controller"]["losses"]) == (0, 0)


def test_a_log_in_which_nothing_is_tracked_is_a_problem(tmp_path):
    result, _ = replay_log(tmp_path, lambda t: None)
    assert (result.code, "it sends no valid pose" in result.err) == (1, True)


def test_a_bag_with_the_robots_tf_gives_the_target(tmp_path):
    types = {
        "/tf": "tf2_msgs/msg/TFMessage",
        "/vr/right_joy": "sensor_msgs/msg/Joy",
        "/vr/right_controller": "geometry_msgs/msg/PoseStamped",
    }
    with BagWriter(tmp_path / "bag") as bag:
        write = {topic: bag.topic(topic, msgtype) for topic, msgtype in types.items()}
        for n in range(101):
            t = START + n * 10**7
            samples = (
                Transforms.of(t, [Transform("base", "tool", Pose((0.5, 0.0, 0.2)))]),
                StampedButtons(t + 1, Buttons(grip=1.0)),
                StampedPose(t + 2, Pose((0.3, 1 + n / 1000, 0.0))),
            )
            for (topic, msgtype), sample in zip(types.items(), samples, strict=True):
                frames = () if topic == "/tf" else ("vr",)
                write[topic](sample.stamp, ENCODERS[msgtype](*frames)(sample))
    (tmp_path / "p.yaml").write_text(
        "pico: {clutch: on, robot_frame: base, right_end_effector: tool}"
    )
    result = cli(
        "replay", tmp_path / "bag", "--params", tmp_path / "p.yaml", "--out", tmp_path / "o"
    )
    assert result.code == 0
    targets = real.table(tmp_path / "o/pico_right_target.csv")
    assert_allclose(targets[[0, -1], 1:4], [(0.5, 0, 0.2), (0.5, 0, 0.3)])


def test_a_recording_that_was_polled_from_the_sdk(tmp_path):
    def device(x):
        return {"pose": {"position": [x, 1.0, 2.0], "rotation": [0, 0, 0, 1]}}

    frames = [
        {
            "timestamp_ns": START + n * 10**7,
            "head": device(n / 1000),
            "motion_trackers": {"trackers": [{"serial": "PC1", **device(-n / 1000)}]},
        }
        for n in range(101)
    ]
    (tmp_path / "sdk.json").write_text(json.dumps({"frames": frames}, indent=1))
    assert cli("replay", tmp_path / "sdk.json", "--out", tmp_path / "out").code == 0
    # The headset's x is right, y up and z back.
    assert_allclose(real.table(tmp_path / "out/pico_head.csv")[-1, 1:4], (-2, -0.1, 1))
    assert_allclose(real.table(tmp_path / "out/pico_tracker_0.csv")[-1, 1:4], (-2, 0.1, 1))


def test_the_apps_notice_is_not_a_bad_packet(tmp_path):
    head = {"timeStampNs": START + 1, "Head": {"pose": "1,2,3,0,0,0,1"}}
    notice = {"notice": "first frame", "timeStampNs": START, "Head": "[1, 2, 3]"}
    (tmp_path / "log.txt").write_text(f"{json.dumps(notice)}\n\n{json.dumps(head)}\n")
    assert cli("replay", tmp_path / "log.txt", "--out", tmp_path / "out").code == 0
    (port,) = json.loads((tmp_path / "out/summary.json").read_text())["inputs"].values()
    assert port["received"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "No such file"),
        ("x" * 300_000, "a line is over"),
        ('{"frames": [{"head": null}]}', "not a recording of Pico's SDK"),
    ],
    ids=["missing", "long line", "no time"],
)
def test_what_is_no_pico_log_is_refused_in_one_line(tmp_path, text, message):
    if text:
        (tmp_path / "log.txt").write_text(text)
    result = cli("replay", tmp_path / "log.txt", "--out", tmp_path / "out")
    assert (result.code, result.err.count("\n"), message in result.err) == (2, 1, True)

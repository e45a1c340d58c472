"""`replay --truth`."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation as Scipy

from support import DATA, needs_data, real
from support.cli import cli, replay, summary
from support.scene import OPTICAL, rpy
from vins_mission_tf import wire
from vins_mission_tf.errors import InputError
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.bags import BagWriter, open_bag
from vins_mission_tf.offline.truth import compare_with_truth
from vins_mission_tf.offline.truth.text_file import read_text_file
from vins_mission_tf.offline.truth.track import Track
from vins_mission_tf.samples import StampedPose

T = 1000 + np.arange(161) / 8


def compare(folder, ours, truth, latches=(1000,)):
    np.savetxt(folder / "trajectory.tum", ours, fmt="%.9f")
    return compare_with_truth(Track.of("truth", truth), folder, list(latches))[0]


def straight(speed):
    rows = np.zeros((len(T), 8))
    rows[:, 0], rows[:, 1], rows[:, 7] = T, speed * (T - 1000), 1
    return rows


def moved(rows, yaw=70, shift=(5, -3, 1)):
    R = rpy(0, 0, yaw)
    q = (R * Scipy.from_quat(rows[:, 4:8])).as_quat()
    return np.column_stack([rows[:, 0], R.apply(rows[:, 1:4]) + shift, q])


@pytest.mark.parametrize("unit", [1, 1e3, 1e9])
def test_the_figures_of_a_path_that_is_two_percent_too_long(tmp_path, unit):
    figures = compare(tmp_path, straight(1.02), moved(straight(1)) * [unit, *[1] * 7])
    expected = {"final": 0.4, "max": 0.4, "path_length": 20, "drift_percent": 2}
    expected |= {"rmse": 0.4 / 3**0.5, "aligned_rmse": 0.4 / 12**0.5, "relative_rmse": 0.02}
    assert {key: figures[key] for key in expected} == pytest.approx(expected, rel=0.01)


def test_a_wrong_heading_shows_only_if_the_truth_has_attitudes(tmp_path):
    truth = moved(straight(1))
    truth[:, 4:] = rpy(0, 0, 71).as_quat()
    assert compare(tmp_path, straight(1), truth)["final"] == pytest.approx(0.349, abs=0.001)
    figures = compare(tmp_path, straight(1), truth[:, :4])
    assert (figures["max"] < 1e-6, figures["relative_rmse"]) == (True, None)


def test_each_latch_is_a_new_frame_and_holes_are_not_bridged(tmp_path):
    ours, truth = straight(1), moved(straight(1))
    ours[80:] = moved(ours[80:], yaw=90, shift=(0, -10, 0))
    truth[20:30, 1:] = np.nan
    figures = compare(tmp_path, ours, truth, latches=(1000, 1010))
    assert (figures["max"] < 1e-6, figures["poses_without_truth"]) == (True, 10)


@pytest.mark.parametrize(
    ("factors", "message"),
    [([2, 1, 1, 1], "do not overlap"), ([1, 1000, 1000, 1000], "1000 times as large")],
)
def test_another_clock_or_unit_is_named(tmp_path, factors, message):
    with pytest.raises(InputError, match=message):
        compare(tmp_path, straight(1), straight(1)[:, :4] * factors)


FILES = {
    "TUM": "# ground truth\n# timestamp tx ty tz qx qy qz qw\n9 1 2 3.5 0 0 0.6 0.8\n",
    "bare": "9  1 2 3.5 0 0 0.6 0.8",
    "cut short": "9,1,2,3.5,0,0,0.6,0.8\n10,1,2",
    "EuRoC": "#timestamp [ns], p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [],"
    " q_RS_y [], q_RS_z [], v_RS_R_x [m s^-1]\n9,1,2,3.5,0.8,0,0,0.6,7",
    "rostopic": "%time,field.header.stamp,field.header.frame_id,"
    + ",".join(f"field.pose.position.{axis}" for axis in "xyz")
    + "".join(f",field.pose.orientation.{axis}" for axis in "xyzw")
    + "\n8,9,map,1,2,3.5,0,0,0.6,0.8",
    "spreadsheet": "\ufeffFlight 3\r\n\r\nTime;X (mm);Y (mm);Z (mm);QW;QX;QY;QZ\r\n"
    "9;1000;2000;3500;0,8;0;0;0,6\r\n;;;;;;;\r\n",
}


@pytest.mark.parametrize("form", FILES)
def test_each_form_of_file(tmp_path, monkeypatch, form):
    (tmp_path / "truth").write_bytes(FILES[form].encode())
    monkeypatch.setattr(Track, "of", lambda name, rows, files: rows)
    assert_allclose(read_text_file(tmp_path / "truth"), [[9, 1, 2, 3.5, 0, 0, 0.6, 0.8]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected rows of numbers"),
        ("1 2 0 0 0 1 0 0 0 0 1 0", "its 12 columns are not KITTI's"),
        ("time,lat,lon,alt\n1,47,8,400", "cannot tell what its 4 columns are"),
        ("1 2 3 4\n2 x 3 4\n3 2 3 4", "line 2"),
        ("t,x,y,z,pos_x\n1,2,3,4,5", "mean the same"),
        ("1 2 3 4 5 6 7 8\n2 2 3 4 5 6 7 8", "not a quaternion"),
        (None, "neither a file nor one of its topics"),
    ],
)
def test_a_bad_file_is_refused_in_one_line(tmp_path, simulated, text, message):
    if text is not None:
        (tmp_path / "truth").write_text(text)
    result = replay(simulated, tmp_path / "out", "--truth", tmp_path / "truth")
    assert (result.code, result.err.count("\n"), message in result.err) == (2, 1, True)


def weaving():
    t = np.arange(0, 20, 0.05)
    p = np.column_stack([np.sin(0.02 * t**2), 2 * np.sin(0.7 * t), 0.5 - np.cos(0.3 * t) / 2])
    q = Scipy.from_euler("xyz", np.column_stack([np.sin(t) / 5, np.cos(t) / 5, t / 3])).as_quat()
    return np.column_stack([1000 + t, p, q])


def turned(rows, world, body):
    q = (world * Scipy.from_quat(rows[:, 4:]) * body).as_quat()
    return np.column_stack([rows[:, 0], world.apply(rows[:, 1:4]), q])


def text(rows, header="", separator=","):
    return header + "".join(separator.join(f"{x:.15g}" for x in row) + "\n" for row in rows)


Y_UP, Y_DOWN = rpy(-90, 0, 0), rpy(90, 0, 0)
MOTIVE = """Format Version,1.23,Export Frame Rate,20.000000,Length Units,Millimeters

,Type,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Marker
,Name,quad,quad,quad,quad,quad,quad,quad,quad:1
,ID,1,1,1,1,1,1,1,2
,,Rotation,Rotation,Rotation,Rotation,Position,Position,Position,Position
Frame,Time (Seconds),X,Y,Z,W,X,Y,Z,X
"""
VICON = """Objects
20
,,Global Angle quad:quad,,,,,
Frame,Sub Frame,RX,RY,RZ,TX,TY,TZ
,,rad,rad,rad,mm,mm,mm
"""


def motive(rows):
    t, p, q = np.split(turned(rows, Y_UP, Y_UP.inv())[30:], [1, 4], axis=1)
    return text(np.hstack([t, t - t[0], q, 1000 * p, t]), MOTIVE)


def vicon(rows):
    frames, turns = np.arange(len(rows)) + 1, Scipy.from_quat(rows[:, 4:]).as_rotvec()
    return (
        text(np.column_stack([frames, 0 * frames, turns, 1000 * rows[:, 1:4]]), VICON)
        + "401,0,,,,,,\n"
    )


def kitti(rows):
    rows = turned(rows, Y_DOWN, OPTICAL)
    X = np.dstack([Scipy.from_quat(rows[:, 4:]).as_matrix(), rows[:, 1:4]])
    return text(X.reshape(-1, 12), separator=" ")


FORMS = {
    "w first": (lambda rows: text(rows[:, [0, 1, 2, 3, 7, 4, 5, 6]]), "w first"),
    "y up": (lambda rows: text(turned(rows, Y_UP, Y_UP.inv())), "y up"),
    "NED": (lambda rows: text(turned(rows, rpy(180, 0, 90), rpy(180, 0, 0))), "-z up"),
    "ms from 0": (lambda rows: text((rows - [1000, *[0] * 7]) * [1000, *[1] * 7]), "at 1000.00 s"),
    "a second late": (lambda rows: text(rows + np.eye(8)[0]), "at 1000.00 s"),
    "errors": (
        lambda rows: text(rows[:99]) + "#DIV/0!," * 7 + "#DIV/0!\n" + text(rows[99:]),
        "left out: 1.",
    ),
    "Motive": (motive, "at 1001.50 s"),
    "Vicon": (vicon, "left out: 1."),
    "KITTI": (kitti, "-y up"),
}


def compare_file(folder, content):
    (folder / "truth").write_text(content)
    np.savetxt(folder / "trajectory.tum", weaving(), fmt="%.9f")
    return compare_with_truth(read_text_file(folder / "truth"), folder, [1000])[0]


@pytest.mark.parametrize("form", FORMS)
def test_the_motion_decides_how_a_file_is_read_and_that_is_said(tmp_path, form):
    write, words = FORMS[form]
    figures = compare_file(tmp_path, write(moved(weaving())))
    assert (figures["yaw_from"], words in " ".join(figures["notes"])) == ("attitude", True)
    assert max(figures["max"], figures["relative_rmse"]) < 0.01


def test_the_attitudes_of_another_body_are_left_out(tmp_path):
    figures = compare_file(tmp_path, text(turned(weaving(), rpy(0, 0, 50), rpy(0, 0, 30))))
    assert (figures["yaw_from"], figures["max"] < 1e-6, len(figures["notes"])) == ("path", True, 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows * [1, -1, 1, 1], "in a mirror"),
        (lambda rows: rows * [30, 1, 1, 1] - [29000, 0, 0, 0], "does not move as the odometry"),
    ],
    ids=["left-handed", "frames for seconds"],
)
def test_a_doubt_is_named(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        compare_file(tmp_path, text(change(weaving()[:, :4])))


def as_pose(row):
    sample = StampedPose(round(row[0] * 1e9), Pose(tuple(row[1:4]), Rotation(*row[4:8])))
    return wire.ENCODERS["geometry_msgs/msg/PoseStamped"]("map")(sample)


def as_fix(row):
    """At 60° north, a degree is 111,412 m of latitude and 55,800 m of longitude."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    types = {name.rpartition("/")[2]: kind for name, kind in store.types.items()}
    header = types["Header"](types["Time"](*divmod(round(row[0] * 1e9), 10**9)), "gps")
    place = 60 + row[2] / 111_412, 10 + row[1] / 55_800, row[3]
    fix = types["NavSatFix"](header, types["NavSatStatus"](2, 1), *place, np.zeros(9), 0)
    return bytes(store.serialize_cdr(fix, "sensor_msgs/msg/NavSatFix"))


@pytest.mark.parametrize(
    ("msgtype", "encode"),
    [("geometry_msgs/msg/PoseStamped", as_pose), ("sensor_msgs/msg/NavSatFix", as_fix)],
)
def test_a_topic_as_the_truth(tmp_path, simulated, msgtype, encode):
    with open_bag(simulated / "bag") as source, BagWriter(tmp_path / "bag") as bag:
        for topic, receipt, raw in source.messages(source.topics):
            bag.topic(topic, source.topics[topic])(receipt, raw)
        for row in moved(real.table(simulated / "truth.csv"))[::5]:
            bag.topic("/mocap", msgtype)(round(row[0] * 1e9), encode(row))
        bag.topic("/mocap", msgtype)(round(row[0] * 1e9), encode(row)[:30])
    result = replay(simulated, tmp_path / "out", "--truth", "mocap", bag=tmp_path / "bag")
    assert (result.code, "Against the truth: 0.0" in result.out) == (0, True)
    assert summary(tmp_path / "out")["truth"]["rmse"] < 0.04
    assert "Error against the truth (m)" in (tmp_path / "out/report.html").read_text()


def test_a_truth_among_the_earlier_output_is_not_overwritten(tmp_path, simulated):
    replay(simulated, tmp_path / "out", "--truth", simulated / "truth.csv")
    shutil.copyfile(simulated / "truth.csv", tmp_path / "out/truth.tum")
    assert replay(simulated, tmp_path / "out", "--truth", tmp_path / "out/truth.tum").code == 2


@needs_data
def test_a_real_flight_gives_the_figures_of_evo(tmp_path):
    """evo 1.38.1 gave these from the flight's own truth, by nearest stamps."""
    flight = real.folder("vins_stereo_only")
    replay(flight, tmp_path, "--truth", flight / "truth.csv")
    figures = summary(tmp_path)["truth"]
    assert figures["aligned_rmse"] == pytest.approx(0.608, rel=0.05)
    assert figures["relative_rmse"] == pytest.approx(0.0884, rel=0.05)


@needs_data
@pytest.mark.parametrize("run", ["hops", "skids"])
def test_vicons_own_export_is_matched_to_the_autopilots_log(tmp_path, run):
    log = DATA / f"logs/px4_capture_{run}.ulg"
    cli("replay", log, "--out", tmp_path, "--truth", log.with_suffix(".csv"))
    assert summary(tmp_path)["truth"]["aligned_rmse"] < 0.1

"""`replay --truth`."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation as Scipy

from support import needs_data, real
from support.cli import replay, summary
from support.scene import rpy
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
def test_each_form_of_file(tmp_path, form):
    (tmp_path / "truth").write_bytes(FILES[form].encode())
    assert_allclose(read_text_file(tmp_path / "truth"), [[9, 1, 2, 3.5, 0, 0, 0.6, 0.8]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected rows of numbers"),
        ("1 0 0 0 0 1 0 0 0 0 1 0", "cannot tell what its 12 columns are"),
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

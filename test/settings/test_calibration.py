import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from support import DATA, ROOT, needs_data
from vins_mission_tf.errors import InputError
from vins_mission_tf.settings import Rig, load_settings
from vins_mission_tf.settings.calibration import read_calibration

SAMPLE = (ROOT / "config/calibration/forward_camera_on_flight_imu.yaml").read_text()

# The camera's forward axis and its place in S, read from each file; and its mode.
FILES = {
    "extrinsic_parameter_fusion.csv": ((0.417, 0.719, -0.556), (0.150, -0.677, -0.226), None),
    "extrinsic_parameter_mono.csv": ((0.025, 0.037, 0.999), (-0.017, 0.022, -0.023), True),
    "kalibr_kaist.yaml": ((0.999, -0.040, 0.027), (0.138, 0.015, -0.035), None),
    "openvins_45deg.yaml": ((0.700, -0.021, -0.714), (0.008, 0.024, 0.006), None),
    "openvins_T_imu_cam.yaml": ((0.004, 0.026, 1.000), (-0.022, -0.065, 0.010), None),
    "vins_backward_imu0.yaml": ((-1.000, -0.026, 0.005), (-0.129, -0.121, 0.033), False),
    "vins_d435i_tilt20.yaml": ((0.939, 0, -0.343), (0.2, 0.03, 0), True),
    "vins_d455_optical.yaml": ((0.008, 0.001, 1.000), (-0.028, 0, 0.015), True),
    "vins_no_imu_key.yaml": ((0.880, 0.003, -0.474), (0.14, 0.045, -0.05), None),
    "vins_px4_imu_tilt15.yaml": ((0.966, 0, -0.259), (0.092, 0, -0.066), True),
    "vins_ros2_d435i_imu0.yaml": ((1.000, -0.006, -0.004), (0.020, 0.008, 0.003), False),
    "vins_stock_d435i.yaml": ((1.000, -0.006, -0.004), (0.020, 0.008, 0.003), True),
}


@needs_data
@pytest.mark.parametrize("name", FILES)
def test_users_files(name):
    forward, place, uses_imu = FILES[name]
    calibration = read_calibration(DATA / "calibration" / name)
    assert_allclose(calibration.X_SC.R.apply((0, 0, 1)), forward, atol=1e-3)
    assert_allclose(calibration.X_SC.p, place, atol=1e-3)
    assert calibration.uses_imu is uses_imu


# One camera, which looks along S's x from 0.1 m ahead, as each program writes it.
ROWS = "[0, 0, 1, 0.1], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]"
INVERSE_ROWS = "[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, -0.1], [0, 0, 0, 1]"
DIALECTS = {
    "VINS-Fusion": (SAMPLE, True, 0.0),
    "OpenVINS": (f"%YAML:1.0\ncam0:\n  T_imu_cam: [{ROWS}]", None, None),
    "Kalibr": (f"cam0:\n  T_cam_imu: [{INVERSE_ROWS}]\n  timeshift_cam_imu: -0.02", None, -0.02),
    "VINS-Mono": (
        "%YAML:1.0\n---\nextrinsicRotation: !!opencv-matrix\n"
        "  data: [0, 0, 1, -1, 0, 0, 0, -1, 0]\n"
        "extrinsicTranslation: !!opencv-matrix\n  data: [1.0e-01, 0., 0.]",
        True,
        None,
    ),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_programs_form(tmp_path, dialect):
    text, uses_imu, td = DIALECTS[dialect]
    (tmp_path / "file.yaml").write_text(text)
    calibration = read_calibration(tmp_path / "file.yaml")
    assert_allclose(calibration.X_SC.apply((1, 2, 3)), (3.1, -1, -2))
    assert (calibration.uses_imu, calibration.td) == (uses_imu, td)


def rig(folder, text, **overrides):
    (folder / "vins.yaml").write_text(text)
    values = {"vins.config": str(folder / "vins.yaml"), "mount.from_vins": True}
    return Rig.from_settings(load_settings(None, values | overrides))


@pytest.mark.parametrize(
    ("overrides", "offset"),
    [({}, -0.03), ({"vins.topic": "imu_propagate"}, 0), ({"vins.time_offset": 0.2}, 0.2)],
)
def test_td_applies_to_image_stamps_unless_it_is_replaced(tmp_path, overrides, offset):
    assert rig(tmp_path, SAMPLE.replace("td: 0.0", "td: -3e-2"), **overrides).time_offset == offset


def test_the_mount_from_vins_makes_its_body_the_aircraft(tmp_path):
    result = rig(tmp_path, "# 标定\r\n" + SAMPLE)
    assert_allclose(result.X_SB.matrix(), np.eye(4), atol=1e-12)
    assert result.X_BC.p == (0.1, 0, 0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-1., 0., 0., 0., 0., -1.", "1., 0., 0., 0., 0., -1.", "body_T_cam0: is not a rotation"),
        ("0.1,", "100,", "is it in metres"),
        ("0.1,", "", "expected 16 numbers, got 15"),
        ("td: 0.0", "td: 0.0\ntd: 0.1", r"td: is given twice \(line 5\)"),
        ("  dt: d", "  data: [1]", "body_T_cam0: is given twice"),
        ("td:", "cam0: {a: 1}\ncam0: {a: 2}\ntd:", "cam0: is given twice"),
        ("body_T_cam0", "other", "has none"),
        ("td:", "estimate_extrinsic: 2\ntd:", "extrinsic_parameter.csv"),
    ],
)
def test_a_bad_calibration_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        rig(tmp_path, SAMPLE.replace(old, new))


def test_two_mounts_at_once_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"mount\.from_vins: replaces mount\.xyz"):
        rig(tmp_path, SAMPLE, **{"mount.xyz": [0.1, 0, 0]})


def test_a_key_that_is_not_read_may_be_repeated(tmp_path):
    repeats = "max_cnt: 150\nmax_cnt: 200\ncam1: {imu: 0, imu: 1}\n"
    assert rig(tmp_path, SAMPLE + repeats) == rig(tmp_path, SAMPLE)


@given(st.integers(0, len(SAMPLE)), st.integers(0, 30), st.text(":[]{},&*!\n -e19", max_size=6))
def test_a_mangled_file_gives_a_rotation_or_is_refused(tmp_path, at, cut, insert):
    with contextlib.suppress(InputError):
        X_BC = rig(tmp_path, SAMPLE[:at] + insert + SAMPLE[at + cut :]).X_BC
        assert np.linalg.norm(X_BC.R) == pytest.approx(1)

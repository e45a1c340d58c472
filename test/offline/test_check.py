import shutil

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation as Scipy

from support import DATA, ROOT, needs_data, real
from support.check import (
    TRUE_MOUNT,
    TRUE_XYZ,
    assert_found,
    bench,
    check,
    each,
    kinds,
    mount_error,
    params_with,
    pose,
    shifted,
)
from support.cli import cli, write_bag
from support.scene import OPTICAL, G, rpy
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.check.findings import Kind
from vins_mission_tf.offline.simulation import Flight, simulate
from vins_mission_tf.offline.simulation.sensors import (
    ATTITUDE,
    CAMERA_IMU,
    FLIGHT_IMU,
    ODOMETRY,
    X_CI,
)
from vins_mission_tf.offline.simulation.write import ENCODERS, imu_encoder

# VINS's body is turned against the camera, as on most rigs but a D435i.
X_SC = Pose((-0.02, -0.06, 0.01), Rotation.from_rpy_deg(0, 0, 90))
X_CB = Flight().X_BC.inverse()


@needs_data
@pytest.mark.parametrize(
    ("name", "error", "shift"),
    list(zip(real.FLIGHTS, [(3, 3, -3), (0, 0, 90), (180, 0, 0)], [0.2, -0.2, 0.037], strict=True)),
)
def test_a_real_flights_mount_and_time_offset_are_found(tmp_path, name, error, shift):
    """These are the only findings, so the rehearsal with them corrected has passed too."""
    xyz = real.settings(name).mount.xyz
    misstated = {
        "mount.rpy_deg": (rpy(*error) * TRUE_MOUNT).as_euler("xyz", degrees=True).tolist(),
        "mount.xyz": np.add(xyz, (0.2, -0.2, 0.1)).tolist(),
        "vins.time_offset": shift,
    }
    verdict = check(real.folder(name) / "bag", params_with(tmp_path, real.folder(name), misstated))
    assert kinds(verdict) == ["mount", "time_offset", "lever_arm"]
    assert mount_error(verdict) < 1.5
    assert_found(verdict, xyz, 1, within=0.05)
    assert verdict["time_offset"] == pytest.approx(0, abs=0.008)
    assert verdict["autopilot"] == {"VISO_DELAY_MS": pytest.approx(60, abs=8), "EKF2_EV_DELAY": 0}


def attitude(change):
    """`change` takes and gives x, y, z, w."""
    return each(ATTITUDE, lambda s: s._replace(R_AB=Rotation(*change(np.array(s.R_AB)))))


def angles(change):
    return attitude(
        lambda q: rpy(*change(*Scipy.from_quat(q).as_euler("xyz", degrees=True))).as_quat()
    )


def force(topic, change):
    return each(topic, lambda s: s._replace(force=change(np.array(s.force))))


def frd(s):
    return s._replace(
        rate=np.multiply(s.rate, (1, -1, -1)), force=np.multiply(s.force, (1, -1, -1))
    )


def twist(axes):
    def add(data):
        t, p = zip(*((s.stamp / 1e9, s.pose.p) for _, s in data[ODOMETRY]), strict=True)
        R = Scipy.from_quat([s.pose.R for _, s in data[ODOMETRY]])
        if axes == "level":
            R = rpy(
                0, 0, (R * Scipy.from_quat((X_SC @ X_CB).R)).as_euler("xyz", degrees=True)[:, 2]
            )
        v = R.inv().apply(np.gradient(p, t, axis=0)).tolist()
        return data | {
            ODOMETRY: [
                (r, s._replace(linear=u)) for (r, s), u in zip(data[ODOMETRY], v, strict=True)
            ]
        }

    return add


def without_gravity(data):
    t, q = zip(*((s.stamp, s.R_AB) for _, s in data[ATTITUDE]), strict=True)
    up = Scipy.from_quat(q).inv().apply((0, 0, G))
    t = np.array(t)
    return each(
        FLIGHT_IMU,
        lambda s: s._replace(force=s.force - up[min(np.searchsorted(t, s.stamp), len(t) - 1)]),
    )(data)


def lagging(data):
    first = data[ODOMETRY][0][0]
    return data | {ODOMETRY: [(r + (r - first) // 50, s) for r, s in data[ODOMETRY]]}


def same(data):
    return data


# The mistake, how it gets into the data and the parameters, and whether a parameter mends it.
MISTAKES = {
    "1": ("heading_as_yaw", angles(lambda r, p, y: (r, p, 90 - y)), {}, False),
    "2": ("frd_pitch", angles(lambda r, p, y: (r, -p, y)), {}, False),
    "3, gravity": ("gravity_removed", without_gravity, {}, True),
    "3, axes": ("imu_axes", each(FLIGHT_IMU, frd), {}, True),
    "4": ("world_not_level", pose(lambda X: Pose(R=Rotation.from_rpy_deg(0, 15, 0)) @ X), {}, True),
    "5": (
        "no_rest",
        lambda data: {t: rows[len(rows) // 3 :] for t, rows in data.items()},
        {},
        False,
    ),
    "6, twice": ("mount_applied_twice", pose(lambda X: X @ (X_SC @ X_CB)), {}, True),
    "6, left out": ("mount_left_out", same, {"vins.pose_of": "aircraft"}, True),
    "6, tilt": ("mount_tilt", same, {"mount.rpy_deg": [0, 0, 0]}, True),
    "7": ("level_frame", twist("level"), {}, False),
    "ned": ("ned_frd", angles(lambda r, p, y: (r, -p, 90 - y)), {}, True),
    "enu": ("ned_frd", same, {"attitude.convention": "ned_frd"}, True),
    "body": ("body_as_camera", same, {"vins.pose_of": "camera"}, True),
    "camera": ("camera_as_body", pose(lambda X: X @ X_SC), {}, True),
    "inverted": ("inverted_extrinsic", same, {"vins.config": "inverted.yaml"}, True),
    "twist": ("twist_frame", twist("body"), {}, True),
    "order, attitude": ("quaternion_order", attitude(lambda q: np.roll(q, 1)), {}, False),
    "order, odometry": (
        "quaternion_order",
        pose(lambda X: Pose(X.p, Rotation(*np.roll(X.R, 1)))),
        {},
        False,
    ),
    "inverse": ("inverse_rotation", pose(Pose.inverse), {}, False),
    "camera axes": ("imu_axes", force(CAMERA_IMU, OPTICAL.apply), {}, True),
    "g units": ("imu_units", force(FLIGHT_IMU, lambda f: f / G), {}, True),
    "degrees": (
        "imu_units",
        each(FLIGHT_IMU, lambda s: s._replace(rate=np.degrees(s.rate))),
        {},
        True,
    ),
    "clocks": (
        "unrelated_clocks",
        each(ODOMETRY, lambda s: s._replace(stamp=s.stamp - 14 * 10**17)),
        {},
        True,
    ),
    "rate": ("low_rate", lambda data: data | {ODOMETRY: data[ODOMETRY][::6]}, {}, False),
    "lost poses": (
        "low_rate",
        lambda d: d | {ODOMETRY: [m for i, m in enumerate(d[ODOMETRY][::2]) if i % 4]},
        {},
        False,
    ),
    "attitude rate": ("low_rate", lambda data: data | {ATTITUDE: data[ATTITUDE][::12]}, {}, False),
    "latency": ("growing_latency", lagging, {}, False),
    "lever's sign": ("lever_arm", same, {"mount.xyz": [-0.15, -0.02, 0.04]}, True),
    "scale": ("scale", pose(lambda X: Pose(tuple(0.7 * x for x in X.p), X.R)), {}, False),
    "offset": ("time_offset", shifted(0.05, ODOMETRY), {}, True),
    "autopilot behind": ("autopilot_clock", shifted(-0.5, ATTITUDE, FLIGHT_IMU), {}, True),
    "autopilot ahead": ("autopilot_clock", shifted(0.5, ATTITUDE, FLIGHT_IMU), {}, True),
    "autopilot near": ("autopilot_clock", shifted(-0.12, ATTITUDE, FLIGHT_IMU), {}, True),
    "boot clock": ("unrelated_clocks", shifted(-1.6e9, ATTITUDE, FLIGHT_IMU), {}, True),
    "camera's clock": ("unrelated_clocks", shifted(-1.6e9, CAMERA_IMU), {}, True),
    "late": (
        "high_latency",
        lambda d: d | {ODOMETRY: [(r + 6 * 10**8, s) for r, s in d[ODOMETRY]]},
        {},
        False,
    ),
    "another body": (
        "sensors_disagree",
        lambda d: d | {ODOMETRY: bench(seed=5)[ODOMETRY]},
        {},
        False,
    ),
    "zero stamps": ("bad_messages", each(ODOMETRY, lambda s: s._replace(stamp=0)), {}, False),
}


def on_the_bench(folder, simulated, spoil, changes=None, **motion):
    """The bag and the parameter file."""
    data = pose(lambda X: X @ X_CI.inverse() @ X_SC.inverse())(bench(**motion))
    params = params_with(folder, simulated, changes or {})
    for name, X in (("vins.yaml", X_SC), ("inverted.yaml", X_SC.inverse())):
        (folder / name).write_text(f"imu: 1\nbody_T_cam0: {X.matrix().tolist()}")
    return write_bag(folder / "bag", spoil(data)), params


@pytest.mark.parametrize("mistake", MISTAKES)
def test_each_mistake_is_the_one_finding(tmp_path, simulated, mistake):
    kind, spoil, changes, mendable = MISTAKES[mistake]
    bag, params = on_the_bench(tmp_path, simulated, spoil, changes)
    assert kinds(check(bag, params, "--write-params", tmp_path / "fixed.yaml")) == [kind]
    if mendable:
        assert kinds(check(bag, tmp_path / "fixed.yaml")) == []


@pytest.mark.parametrize(
    "pair",
    [
        ("ned", "lever's sign"),
        ("autopilot behind", "6, tilt"),
        ("offset", "scale"),
        ("g units", "body"),
    ],
)
def test_two_mistakes_at_once(tmp_path, simulated, pair):
    (first, spoil, changes, _), (second, more, others, _) = map(MISTAKES.get, pair)
    verdict = check(*on_the_bench(tmp_path, simulated, lambda d: more(spoil(d)), changes | others))
    assert sorted(kinds(verdict)) == sorted([first, second])


def test_the_axes_that_a_frames_name_implies_are_corrected_in_one_step(
    tmp_path, simulated, monkeypatch
):
    monkeypatch.setitem(
        ENCODERS, FLIGHT_IMU, (ENCODERS[FLIGHT_IMU][0], imu_encoder("base_link_frd"))
    )
    bag, params = on_the_bench(tmp_path, simulated, same)
    verdict = check(bag, params, "--write-params", tmp_path / "fixed.yaml")
    assert [finding["fix"] for finding in verdict["findings"]] == ["flight_imu.axes: flu"]
    assert check(bag, tmp_path / "fixed.yaml")["ok"]


@pytest.mark.parametrize("offset", [2.6, 4])
def test_a_steady_pitch_cannot_prove_its_sign_wrong(tmp_path, simulated, offset):
    """Here a mount that is off by twice the pitch looks just like a pitch of the wrong sign."""
    changes = {
        "mount.rpy_deg": [0, 20 + 2 * offset, 0],
        "flight_imu.topic": "",
        "camera_imu.topic": "",
    }
    motion = {"angles_deg": (10, 0.05, 40), "pitch_deg": offset}
    assert kinds(check(*on_the_bench(tmp_path, simulated, same, changes, **motion))) == ["mount"]


def test_one_absurd_imu_sample_changes_nothing(tmp_path, simulated):
    def spike(data):
        rows = list(data[FLIGHT_IMU])
        rows[700] = rows[700][0], rows[700][1]._replace(force=(1e6, 0, 0))
        return data | {FLIGHT_IMU: rows}

    verdict = check(*on_the_bench(tmp_path, simulated, spike))
    assert (verdict["ok"], verdict["mount_xyz"]) == (True, pytest.approx(TRUE_XYZ, abs=0.01))


def test_a_low_rate_does_not_hide_a_divergence(tmp_path):
    simulate(Flight(duration=16, imu_rate=150, odometry_rate=7.5), tmp_path, [("runaway", 12)])
    assert kinds(check(tmp_path / "bag", tmp_path / "params.yaml")) == [
        "low_rate",
        "odometry_fault",
    ]


@needs_data
def test_sensors_that_disagree_yield_no_mount(tmp_path):
    (tmp_path / "p.yaml").write_text(
        "vins: {topic: /jackal_velocity_controller/odom, pose_of: camera}\n"
        "attitude.topic: /imu/data\nmount.rpy_deg: [0, 0, 0]"
    )
    verdict = check(DATA / "bags/recorded/jackal.bag", tmp_path / "p.yaml")
    assert (verdict["mount_rpy_deg"], "sensors_disagree" in kinds(verdict)) == (None, True)


@pytest.mark.parametrize(("motion", "seed"), [("yaw", 0), ("yaw", 2), ("rest", 0), ("rest", 2)])
def test_motion_that_cannot_show_the_mount_gives_null_and_advice(tmp_path, motion, seed):
    simulate(Flight(seed, duration=12, imu_rate=100, motion=motion, noise=seed), tmp_path)
    verdict = check(tmp_path / "bag", tmp_path / "params.yaml")
    assert (verdict["mount_rpy_deg"], kinds(verdict)) == (None, ["too_little_motion"])
    assert "roll, pitch and yaw" in verdict["findings"][0]["fix"]
    assert verdict["time_offset"] == (pytest.approx(0, abs=0.002) if motion == "yaw" else None)


def test_wild_waving_invents_no_fault(tmp_path, simulated):
    motion = {"angles_deg": (45, 45, 60), "hertz": 1.2}
    assert kinds(check(*on_the_bench(tmp_path, simulated, same, **motion))) == []


@pytest.mark.parametrize("fault", [("runaway", 12), ("stop", 10), ("freeze", 9)])
def test_a_fault_of_vins_is_a_no_go(tmp_path, fault):
    simulate(Flight(duration=14, imu_rate=150), tmp_path, [fault])
    assert kinds(check(tmp_path / "bag", tmp_path / "params.yaml")) == ["odometry_fault"]


def test_a_fault_that_the_nodes_bridge_is_a_go_with_a_note(tmp_path):
    simulate(Flight(duration=14, imu_rate=100), tmp_path, [("jump", 10)])
    verdict = check(tmp_path / "bag", tmp_path / "params.yaml")
    assert (verdict["ok"], verdict["notices"][0].startswith("jump: ")) == (True, True)


def test_the_users_own_file_is_never_overwritten(simulated):
    params = simulated / "params.yaml"
    before = params.read_text()
    result = cli("check", simulated / "bag", "--params", params, "--write-params", params)
    assert (result.code, params.read_text()) == (2, before)


def test_the_manual_lists_every_kind():
    manual = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("check", "logs"))
    assert [kind for kind in Kind if f"`{kind.value}`" not in manual] == []


USERS_FILES = {
    "sections": """# 我的无人机
/**:
  ros__parameters:
    vins:
      config: vins.yaml  # from Kalibr
    mount:
      rpy_deg:
      - 0
      - 0
      - 40
/uav2/alignment_node:
  ros__parameters:
    mount.rpy_deg: [1, 2, 3]
mavros:
  ros__parameters:
    fcu_url: "/dev/ttyACM0:921600"
""",
    "bare": "# 我的无人机\r\nvins.config: vins.yaml # from Kalibr\r\nmount.rpy_deg: [0, 0, 40]\r\n",
    "flow": "# 我的无人机\nvins: {config: vins.yaml}  # from Kalibr\nmount: {rpy_deg: [0, 0, 40]}",
}


@pytest.mark.parametrize("style", USERS_FILES)
def test_the_corrected_copy_keeps_all_else(tmp_path, simulated, style):
    shutil.copyfile(simulated / "vins.yaml", tmp_path / "vins.yaml")
    (tmp_path / "vins.yaml").write_text(
        (tmp_path / "vins.yaml").read_text().replace("td: 0.0", "td: 0.1")
    )
    (tmp_path / "mine.yaml").write_bytes(USERS_FILES[style].encode())
    copy = tmp_path / "elsewhere/fixed.yaml"
    verdict = check(simulated / "bag", tmp_path / "mine.yaml", "--write-params", copy)
    assert kinds(verdict) == ["mount", "time_offset", "lever_arm"]
    assert check(simulated / "bag", copy)["ok"]
    assert "# 我的无人机" in copy.read_text()
    assert "# from Kalibr" in copy.read_text()
    before, after = map(yaml.safe_load, (USERS_FILES[style], copy.read_text()))
    for foreign in ("mavros", "/uav2/alignment_node"):
        assert after.get(foreign) == before.get(foreign)

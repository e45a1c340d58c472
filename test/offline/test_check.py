import json
import shutil

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation as Scipy

from support import DATA, ROOT, needs_data, real
from support.cli import cli, write_bag
from support.scene import OPTICAL, G, rpy
from vins_mission_tf.geometry import Pose, Rotation
from vins_mission_tf.offline.check.findings import KINDS
from vins_mission_tf.offline.simulation import Flight, simulate
from vins_mission_tf.offline.simulation.sensors import ATTITUDE, CAMERA_IMU, FLIGHT_IMU, ODOMETRY
from vins_mission_tf.settings import Rig

TRUE_MOUNT = rpy(0, 20, 0)


def check(bag, params, *arguments):
    result = cli("check", bag, "--params", params, "--json", *arguments)
    verdict = json.loads(result.out)
    assert (result.code, verdict["ok"]) == ((1, False) if verdict["findings"] else (0, True))
    assert {finding["kind"] for finding in verdict["findings"]} <= set(KINDS)
    return verdict


def kinds(verdict):
    return [finding["kind"] for finding in verdict["findings"]]


def params_with(folder, source, changes):
    shutil.copyfile(source / "vins.yaml", folder / "vins.yaml")
    own = {"alignment_node": {"ros__parameters": changes}}
    (folder / "params.yaml").write_text((source / "params.yaml").read_text() + yaml.safe_dump(own))
    return folder / "params.yaml"


def mount_error(verdict):
    return np.degrees((rpy(*verdict["mount_rpy_deg"]).inv() * TRUE_MOUNT).magnitude())


def each(topic, change):
    return lambda data: data | {topic: [(r, change(s)) for r, s in data[topic]]}


@needs_data
@pytest.mark.parametrize("name", real.FLIGHTS)
def test_true_parameters_are_a_go(name):
    verdict = check(real.folder(name) / "bag", real.folder(name) / "params.yaml")
    assert verdict["ok"]
    assert verdict["autopilot"] == {"VISO_DELAY_MS": pytest.approx(60, abs=8), "EKF2_EV_DELAY": 0}


@needs_data
@pytest.mark.parametrize(
    ("error", "shift"), [((3, 3, -3), 0.2), ((0, 0, 90), -0.2), ((180, 0, 0), 0.037)]
)
@pytest.mark.parametrize("name", real.FLIGHTS)
def test_a_misstated_mount_and_shifted_stamps_come_back(tmp_path, name, error, shift):
    late = each(ODOMETRY, lambda s: s._replace(stamp=s.stamp + round(shift * 1e9)))
    bag = write_bag(tmp_path / "bag", late(real.samples(name)))
    misstated = (rpy(*error) * TRUE_MOUNT).as_euler("xyz", degrees=True).tolist()
    params = params_with(tmp_path, real.folder(name), {"mount.rpy_deg": misstated})
    verdict = check(bag, params, "--write-params", tmp_path / "fixed/params.yaml")
    print(f"errors: {mount_error(verdict):.2f}°, {verdict['time_offset'] + shift:.4f} s")
    assert kinds(verdict) == ["mount", "time_offset"]
    assert mount_error(verdict) < 1.5
    assert verdict["time_offset"] == pytest.approx(-shift, abs=0.008)
    assert check(bag, tmp_path / "fixed/params.yaml")["ok"]


def attitude(change):
    """`change` takes and gives x, y, z, w."""
    return each(ATTITUDE, lambda s: s._replace(R_AB=Rotation(*change(np.array(s.R_AB)))))


def angles(change):
    return attitude(
        lambda q: rpy(*change(*Scipy.from_quat(q).as_euler("xyz", degrees=True))).as_quat()
    )


def pose(change):
    return each(ODOMETRY, lambda s: s._replace(pose=change(s.pose)))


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
            R = rpy(0, 0, (R * Scipy.from_quat(rig().X_SB.R)).as_euler("xyz", degrees=True)[:, 2])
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
    return data | {ODOMETRY: [(r + (r - first) // 100, s) for r, s in data[ODOMETRY]]}


def rig():
    return Rig.from_settings(real.settings("vins_imu_fast"))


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
        lambda data: {t: rows[len(rows) // 4 :] for t, rows in data.items()},
        {},
        False,
    ),
    "6, twice": ("mount_applied_twice", pose(lambda X: X @ rig().X_SB), {}, True),
    "6, left out": ("mount_left_out", same, {"vins.pose_of": "aircraft"}, True),
    "6, tilt": ("mount_tilt", same, {"mount.rpy_deg": [0, 0, 0]}, True),
    "7": ("level_frame", twist("level"), {}, False),
    "ned": ("ned_frd", angles(lambda r, p, y: (r, -p, 90 - y)), {}, True),
    "enu": ("ned_frd", same, {"attitude.convention": "ned_frd"}, True),
    "body": ("body_as_camera", same, {"vins.pose_of": "camera"}, True),
    "camera": ("camera_as_body", pose(lambda X: X @ rig().calibration.X_SC), {}, True),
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
    "rate": ("low_rate", lambda data: data | {ODOMETRY: data[ODOMETRY][::3]}, {}, False),
    "attitude rate": ("low_rate", lambda data: data | {ATTITUDE: data[ATTITUDE][::12]}, {}, False),
    "latency": ("growing_latency", lagging, {}, False),
    "zero stamps": ("bad_messages", each(ODOMETRY, lambda s: s._replace(stamp=0)), {}, False),
}


@needs_data
@pytest.mark.parametrize("mistake", MISTAKES)
def test_each_mistake_in_a_real_flight_is_the_one_finding(tmp_path, mistake):
    name = "vins_imu_fast"
    kind, spoil, changes, mendable = MISTAKES[mistake]
    data = {topic: rows[: len(rows) // 2] for topic, rows in real.samples(name).items()}
    bag = write_bag(tmp_path / "bag", spoil(data))
    inverse = np.linalg.inv(rig().calibration.X_SC.matrix())
    (tmp_path / "inverted.yaml").write_text(f"imu: 1\nbody_T_cam0: {inverse.tolist()}")
    verdict = check(
        bag,
        params_with(tmp_path, real.folder(name), changes),
        "--write-params",
        tmp_path / "fixed.yaml",
    )
    assert kinds(verdict) == [kind]
    if mendable:
        assert check(bag, tmp_path / "fixed.yaml")["ok"]


@needs_data
def test_sensors_that_disagree_yield_no_mount(tmp_path):
    (tmp_path / "p.yaml").write_text(
        "vins: {topic: /jackal_velocity_controller/odom, pose_of: camera}\n"
        "attitude.topic: /imu/data\nmount.rpy_deg: [0, 0, 0]"
    )
    verdict = check(DATA / "bags/recorded/jackal.bag", tmp_path / "p.yaml")
    assert (verdict["mount_rpy_deg"], "sensors_disagree" in kinds(verdict)) == (None, True)


@pytest.mark.parametrize("motion", ["yaw", "rest"])
@pytest.mark.parametrize("seed", range(3))
def test_motion_that_cannot_show_the_mount_gives_null_and_advice(tmp_path, motion, seed):
    simulate(Flight(seed, duration=15, motion=motion, noise=seed), tmp_path)
    verdict = check(tmp_path / "bag", tmp_path / "params.yaml")
    assert (verdict["mount_rpy_deg"], kinds(verdict)) == (None, ["too_little_motion"])
    assert "roll, pitch and yaw" in verdict["findings"][0]["fix"]
    assert verdict["time_offset"] == (pytest.approx(0, abs=0.002) if motion == "yaw" else None)


def test_a_fault_of_vins_is_a_no_go(tmp_path):
    simulate(Flight(duration=14), tmp_path, [("runaway", 12)])
    assert "odometry_fault" in kinds(check(tmp_path / "bag", tmp_path / "params.yaml"))


def test_a_newcomer_gets_a_file_that_passes(tmp_path, simulated):
    result = cli("check", simulated / "bag", "--write-params", tmp_path / "new.yaml")
    assert "Usable as attitude.topic: /mavros/imu/data\n" in result.out
    assert mount_error(check(simulated / "bag", tmp_path / "new.yaml")) < 0.5
    assert cli("check", simulated / "bag", "--params", tmp_path / "new.yaml").out.startswith("GO\n")


def test_the_users_own_file_is_never_overwritten(simulated):
    params = simulated / "params.yaml"
    before = params.read_text()
    result = cli("check", simulated / "bag", "--params", params, "--write-params", params)
    assert (result.code, params.read_text()) == (2, before)


def test_the_manual_lists_every_kind():
    manual = (ROOT / "docs/replay-and-check.md").read_text()
    assert [kind for kind in KINDS if f"| `{kind}` |" not in manual] == []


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
    assert kinds(verdict) == ["mount", "time_offset"]
    assert check(simulated / "bag", copy)["ok"]
    assert "# 我的无人机" in copy.read_text()
    assert "# from Kalibr" in copy.read_text()
    before, after = map(yaml.safe_load, (USERS_FILES[style], copy.read_text()))
    for foreign in ("mavros", "/uav2/alignment_node"):
        assert after.get(foreign) == before.get(foreign)

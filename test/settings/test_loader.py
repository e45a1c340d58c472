import contextlib
import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import ROOT
from vins_mission_tf.chains.aircraft import mission_chains
from vins_mission_tf.errors import InputError
from vins_mission_tf.settings import Rig, load_settings

HEAD = "/**:\n  ros__parameters:\n"
CLEAN = HEAD + "    mount:\n      xyz: [0.001, 0.0, 0.0]\n    latch:\n      window: 2.0\n"
BARE = "mount.xyz: [1e-3, 0, 0]\nlatch.window: 2\n"


def load(folder, content, **options):
    file = folder / "params.yaml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(file, **options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        BARE,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "# 相机安装位置\n" + CLEAN,
        ("# 相机安装位置\n" + CLEAN).encode("gbk"),
        CLEAN.replace("  ", "\t"),
        CLEAN.replace("2.0", '"2"'),
        CLEAN + "    tf:\n",
        CLEAN + "mavros:\n  ros__parameters:\n    fcu_url: x\n",
        HEAD + "    latch.window: 1\nimu_node:\n  ros__parameters: {latch.window: 2}\n"
        "/**/static_tf_node:\n  ros__parameters: {mount: {xyz: [.001, 0, 0.]}}\n",
    ],
)
def test_files_as_people_type_them(tmp_path, content):
    settings = load(tmp_path, content)
    assert (settings.mount.xyz, settings.latch.window) == ((0.001, 0.0, 0.0), 2.0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "mount: {rpy_dge: [0, 0, 0]}",
            "mount.rpy_dge: unknown parameter; did you mean mount.rpy_deg",
        ),
        ("pose_of: body", "did you mean vins.pose_of"),
        ("latch.window: 100", "latch.window: expected 0.5 to 4 s, got 100"),
        ("latch.window: 1,5", "expected a number"),
        ("latch.window: .nan", "expected a number"),
        ("mount.xyz: [100, 0, 0]", "mount.xyz: expected -3 to 3 m"),
        ("mount.xyz: [0, 0]", "three numbers"),
        ("vins.topic: my topic", "a ROS topic name"),
        ("vins.topic:", "has no value"),
        ("vins.topic: [a, b]", "expected text"),
        ("vins.gravity_aligned: maybe", "expected true or false"),
        ("vins.config: ~nobody_at_all/a.yaml", "an unknown user"),
        ("pico.coord_transform: 1", "expected a matrix"),
        ("pico.coord_transform: [[1, 0, 0], [0, 1]]", "rows of different lengths"),
        ("/**:\n  ros__parameters: [latch.window]", "key: value"),
        ("vins.pose_of: drone", "one of body, camera, aircraft"),
        ("vins:\n  topic:/odometry", "space after the colon"),
        ("pico.coord_transform: [[1, 0, 0], [0, 1, 0], [0, 1, 0]]", "not orthogonal"),
        ("latch.window: 1\nlatch.window: 2", "given twice"),
        ("latch.window: 1\nlatch: {window: 2}", "given twice"),
        ("/**:\n  ros_parameters: {latch.window: 1}", "two underscores"),
        ("alignement_node:\n  ros__parameters: {}", "did you mean alignment_node"),
        ("/uav2/**:\n  ros__parameters: {}", "no section is for this package"),
        (CLEAN.replace("    latch", "\t\tlatch"), "line 5 is indented with a tab"),
        ("a: [", "line 1: not valid YAML"),
        ("", "key: value"),
        (BARE.encode("utf-16"), "UTF-8"),
        ("a: " + "[" * 5000, "nested"),
        ("a: &a [*a]", "nested"),
        ("a: &a [" + "0," * 200 + "]\nb: [" + "*a," * 200 + "]", "more than 20000 values"),
        ("#" * 300_000, "larger than"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_gets_one_line_that_names_it(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as caught:
        load(tmp_path, content)
    assert str(caught.value).startswith(str(tmp_path / "params.yaml"))
    assert "\n" not in str(caught.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"nothing\.yaml: No such file"):
        load_settings(tmp_path / "nothing.yaml")


def test_paths_are_relative_to_the_file_or_to_home(tmp_path):
    folder = tmp_path / "配置 文件"
    folder.mkdir()
    assert load(folder, r"vins.config: 标定\a.yaml").vins.config == folder / "标定/a.yaml"
    assert load(folder, "vins.config: ~/a.yaml").vins.config == Path.home() / "a.yaml"


def test_a_namespace_chooses_its_section_and_prefixes_topics_and_frames(tmp_path):
    sections = "".join(f"/uav{n}/**:\n  ros__parameters: {{latch.window: {n}}}\n" for n in (2, 3))
    settings = load(tmp_path, sections, namespace="uav3")
    assert settings.latch.window == 3
    assert (settings.resolve("odometry"), settings.frame("mission")) == (
        "/uav3/odometry",
        "uav3/mission",
    )


@pytest.mark.parametrize(
    ("content", "key"),
    [
        ("mount.rpy_deg: [0, 0, 0]", "vins.config"),
        ("vins.pose_of: camera", "mount.rpy_deg"),
        ("vins.pose_of: aircraft\ncamera_imu.topic: /imu", "mount.rpy_deg"),
        ("vins.pose_of: aircraft\nattitude.topic: ''", "attitude.topic"),
        ("vins.pose_of: aircraft\ntf.world: mission", "tf.world"),
        ("vins.config: nothing.yaml", "vins.config"),
        ("vins.topic: ''\nflight_imu.topic: ''", "vins.topic"),
        ("vins.topic: ''\nautopilot.feed: px4", "autopilot.feed"),
        (
            "vins.topic: ''\nmount.rpy_deg: [0, 0, 0]\ncamera_imu.topic: a/gyro/sample",
            "camera_imu.topic",
        ),
    ],
)
def test_what_cannot_be_guessed_is_asked_for(tmp_path, content, key):
    with pytest.raises(InputError, match=f"params.yaml: {key}: "):
        Rig.from_settings(load(tmp_path, content))


def test_an_aircraft_pose_needs_no_mount(tmp_path):
    rig = Rig.from_settings(load(tmp_path, "vins.pose_of: aircraft"))
    assert (rig.X_BC, rig.camera_imu_topic) == (None, "")


@pytest.mark.parametrize("file", sorted((ROOT / "config").glob("*.yaml")), ids=lambda f: f.name)
def test_each_shipped_file_starts_both_chains(file):
    assert [c.name for c in mission_chains(load_settings(file))] == ["alignment_node", "imu_node"]


def test_the_complete_file_and_the_manual_follow_the_code():
    script = runpy.run_path(str(ROOT / "scripts/describe_parameters.py"))
    assert (ROOT / "config/mission.yaml").read_text() == script["parameter_file"]()
    assert (ROOT / "docs/parameters.md").read_text().endswith(script["table"]())


@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 8),
    st.text(":[]{}&*!|>#'\"\n -?~a1\x00%", max_size=6),
)
def test_a_mangled_file_loads_or_is_refused(tmp_path, at, cut, insert):
    with contextlib.suppress(InputError):
        assert 0.5 <= load(tmp_path, CLEAN[:at] + insert + CLEAN[at + cut :]).latch.window <= 4


ALIASES = "[&a " + "x" * 100_000 + ",*a" * 15_000 + "]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (r'vins.config: "a\0b"', "cannot be the name of a file"),
        (r'vins.config: "\ud800"', "cannot be the name of a file"),
        (r'"a\nb": 1', "is not a name"),
        (f"? {ALIASES}\n: 1", "aliases"),
        (f"mount.from_vins: {ALIASES}", "aliases"),
    ],
    ids=["NUL", "surrogate", "line break", "aliases as a key", "aliases as a value"],
)
def test_odd_text_is_refused_in_one_short_line(tmp_path, text, message):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match=message) as refusal:
        load_settings(tmp_path / "p.yaml")
    assert (len(str(refusal.value)) < 400, "\n" in str(refusal.value)) == (True, False)

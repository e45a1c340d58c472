import io
import json
import os
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation as Scipy

from support import DATA, needs_data
from support.cli import cli
from vins_mission_tf.offline.carla import calibrate
from vins_mission_tf.settings import load_settings

FRAME = {"frame": 0, "transform": {"x": 1, "y": 2, "z": 3, "pitch": 4, "yaw": 5, "roll": 6}}
RECORDING = {"type": "drone", "map": "Carla/Maps/Town10HD_Opt", "备注": [1.5], "frames": [FRAME]}


def convert(folder, recording, *arguments):
    text = recording if isinstance(recording, str) else json.dumps(recording)
    (folder / "in.json").write_text(text, encoding="utf-8-sig")
    (folder / "out.json").unlink(missing_ok=True)
    result = cli("carla", "convert", folder / "in.json", "--out", folder / "out.json", *arguments)
    assert (folder / "out.json").exists() == (result.code == 0)
    return result.err if result.code else json.loads((folder / "out.json").read_text())


@needs_data
def test_golden_vectors_both_ways(tmp_path):
    vectors = json.loads((DATA / "carla/golden_vectors.json").read_text())["vectors"]
    frames = convert(tmp_path, {"frames": [{"transform": v["carla"]} for v in vectors]})["frames"]
    for frame, vector in zip(frames, vectors, strict=True):
        ned = frame["airsim_ned"]
        q = Scipy.from_euler(
            "xyz", [ned[k] for k in ("roll", "pitch", "yaw")], degrees=True
        ).as_quat()
        assert_allclose([ned[k] for k in "xyz"], vector["airsim"]["position"])
        assert abs(q @ vector["airsim"]["quat_xyzw"]) == pytest.approx(1)
    back = convert(tmp_path, {"frames": [{"airsim_ned": f["airsim_ned"]} for f in frames]})
    assert back["frames"] == frames


def test_everything_else_is_kept(tmp_path):
    both = FRAME | {"airsim_ned": {"x": 9, "y": 9, "z": 9}}
    result = convert(tmp_path, RECORDING | {"frames": [FRAME, both]})
    assert result["frames"][0].pop("airsim_ned")["z"] == 24.45
    assert result == RECORDING | {"frames": [FRAME, both]}


def test_out_may_be_a_link_or_a_pipe(tmp_path):
    (tmp_path / "in.json").write_text('{"frames": []}')
    (tmp_path / "link").symlink_to("target")
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    for out in ("link", "pipe"):
        assert cli("carla", "convert", tmp_path / "in.json", "--out", tmp_path / out).code == 0
    assert os.read(reader, 100) == (tmp_path / "target").read_bytes() == b'{"frames": []}\n'
    os.close(reader)


def test_another_map_needs_its_own_offset(tmp_path):
    elsewhere = RECORDING | {"map": "Town03"}
    assert "recorded on Town03, but the offset is for Town10HD" in convert(tmp_path, elsewhere)
    cli(
        "carla",
        "calibrate",
        "--pair",
        *["1", "2", "3", "11", "-18", "27"],
        "--map",
        "Town03",
        "--out",
        tmp_path / "o.yaml",
    )
    ned = convert(tmp_path, elsewhere, "--params", tmp_path / "o.yaml")["frames"][0]["airsim_ned"]
    assert [ned[key] for key in "xyz"] == [11, -18, 27]
    (tmp_path / "o.yaml").write_text("carla.map: Town03")
    assert "carla.offset: is needed" in convert(
        tmp_path, elsewhere, "--params", tmp_path / "o.yaml"
    )


@pytest.mark.parametrize(
    ("recording", "message"),
    [
        ({"frames": [{}]}, "frames[0]: has neither"),
        ({"frames": [FRAME, {"transform": {"x": 1, "y": "2"}}]}, "frames[1].transform.y"),
        ('{"frames": [{"transform": {"x": NaN}}]}', "transform.x"),
        ([], "no list of frames"),
        ("{", "not valid JSON"),
        ("[" * 1_000_000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_recording_is_named(tmp_path, recording, message):
    assert message in convert(tmp_path, recording)


@given(st.integers(0, 170), st.integers(0, 20), st.text('{}[],:"0e9nul', max_size=5))
def test_a_mangled_recording_is_converted_or_refused(tmp_path, at, cut, insert):
    text = json.dumps(RECORDING)
    result = convert(tmp_path, text[:at] + insert + text[at + cut :])
    assert (
        "in.json" in result
        if isinstance(result, str)
        else all("airsim_ned" in f for f in result["frames"])
    )


@pytest.mark.parametrize(
    "text",
    [
        "1 2 3 11.5 -18 27\n0 0 0 10.5 -20 30\n",
        "\ufeffTown03, 2 pairs\r\ncx,cy,cz,ax,ay,az\r\n\r\n1,2,3,11.5,-18,27\r\n,,,,,\r\n",
        "1;2;3;11,5;-18;27\n",
        '"1","2","3","11.5","(18)","27"\n',
        "# typed\n(1, 2, 3) (11.5, −18, 27)  # first\n",
        "note\tairsim_x\tairsim_y\tairsim_z\tcarla_x\tcarla_y\tcarla_z\nA\t11.5\t-18\t27\t1\t2\t3\n",
    ],
)
def test_pairs_as_people_write_them(tmp_path, text):
    (tmp_path / "pairs.csv").write_text(text, encoding="utf-8")
    result = cli("carla", "calibrate", tmp_path / "pairs.csv", "--out", tmp_path / "o.yaml")
    assert "Spread: 0.0000 m" in result.out
    assert load_settings(tmp_path / "o.yaml").carla.offset == (10.5, -20, 30)


@pytest.mark.parametrize(
    ("text", "code", "message"),
    [
        ("1 2 3 4 5 6\n1 2 3 4 5\n", 2, "line 2"),
        ("", 2, "six numbers"),
        ("1,2,3,4,5,6\n#DIV/0!,2,3,4,5,6", 2, "line 2"),
        ('cx,cy,cz,ax,ay,az\n"1,200.5",2,3,4,5,6', 2, "1,200.5"),
        ("0 0 0 1 1 1\n0 9 0 1 -8 1", 1, "spread"),
    ],
)
def test_bad_pairs(tmp_path, text, code, message):
    (tmp_path / "pairs.txt").write_text(text)
    result = cli("carla", "calibrate", tmp_path / "pairs.txt")
    assert (result.code, result.out, message in result.err) == (code, "", True)


def test_calibrate_replaces_only_its_own_file(tmp_path):
    arguments = ("carla", "calibrate", "--pair", "1,2,3,4,5,6", "--out", tmp_path / "o.yaml")
    assert [cli(*arguments).code, cli(*arguments).code] == [0, 0]
    (tmp_path / "o.yaml").write_text(edited := (tmp_path / "o.yaml").read_text() + "# mine\n")
    assert (cli(*arguments).code, (tmp_path / "o.yaml").read_text()) == (2, edited)


def test_live_warns_before_it_connects_and_waits_for_rest(monkeypatch):
    """The stand-ins have the calls of the two clients, which need the simulator."""
    heights, said = iter([9, 7, 5] + [3] * 20), []
    drone = SimpleNamespace(
        type_id="airsim.drone", get_location=lambda: SimpleNamespace(x=1, y=2, z=next(heights))
    )
    world = SimpleNamespace(
        get_actors=lambda: [drone], get_map=lambda: SimpleNamespace(name="Carla/Maps/Town03")
    )
    state = SimpleNamespace(
        kinematics_estimated=SimpleNamespace(
            position=SimpleNamespace(x_val=11, y_val=-18, z_val=27)
        )
    )

    def connect(*_, **__):
        said.append(sys.stderr.getvalue())
        return SimpleNamespace(
            set_timeout=float, get_world=lambda: world, getMultirotorState=lambda: state
        )

    monkeypatch.setitem(sys.modules, "carla", SimpleNamespace(Client=connect))
    monkeypatch.setitem(sys.modules, "airsim", SimpleNamespace(MultirotorClient=connect))
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    monkeypatch.setattr(calibrate, "LIVE_PERIOD_S", 0)
    cli("carla", "calibrate", "--pair", "1,2,3,4,5,6")
    assert said == []
    result = cli("carla", "calibrate", "--live")
    assert "will fall" in said[0]
    assert '[10.0000, -20.0000, 30.0000]\n      map: "Town03"' in result.out

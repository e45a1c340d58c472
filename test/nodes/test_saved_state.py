"""What a chain gets back after its process has died, and what it must not."""

import os
from types import SimpleNamespace

import pytest

from vins_mission_tf.chains.chain import Chain
from vins_mission_tf.events import Level, Status
from vins_mission_tf.nodes import private_file, saved_state
from vins_mission_tf.nodes.notices import Notices
from vins_mission_tf.nodes.saved_state import SavedState
from vins_mission_tf.settings import load_settings

STATE = {"frame": [0.1, 2.0, -3.0], "resets": 2}
SIM = {"use_sim_time": True}


class Process(Chain):
    def __init__(self, parameters=None, namespace="", domain=0, topic="/a", now=100, clock=()):
        super().__init__("alignment_node", load_settings(None, parameters, namespace))
        self.restored, self.log = None, []
        add = self.log.append
        self.notices = Notices(SimpleNamespace(info=add, warning=add, error=add))
        self.saved = SavedState(self, self.notices, domain, [topic], lambda: 100)
        self.saved.restore(now, list(clock))

    def restore(self, state):
        self.restored = {key: state[key] for key in STATE}

    def status(self, now):
        return self.notices.added_to(Status(Level.OK, "ready"))

    def fly(self, state=STATE):
        self.save(state)
        return self


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("VINS_MISSION_TF_STATE_DIR", str(tmp_path))
    return tmp_path / f"vins_mission_tf-{os.geteuid()}"


def test_the_same_aircraft_gets_its_state_back_even_with_other_tuning(folder):
    assert Process().fly().log == []
    assert Process().restored == STATE
    assert Process({"guard.max_age": 1}).restored == STATE
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]


@pytest.mark.parametrize(
    "other",
    [
        {"namespace": "uav2"},
        {"domain": 1},
        {"topic": "/remapped"},
        {"parameters": {"mount.xyz": [0.1, 0, 0]}},
        {"parameters": {"attitude.topic": "other"}},
        {"parameters": SIM, "clock": ["player"]},
    ],
    ids=str,
)
def test_no_other_aircraft_gets_it(other):
    Process().fly()
    assert Process(**other).restored is None


def test_a_new_calibration_or_a_reboot_voids_it(tmp_path, monkeypatch):
    (tmp_path / "vins.yaml").write_text("td: 0")
    parameters = {"vins.config": str(tmp_path / "vins.yaml")}
    Process(parameters).fly()
    assert Process(parameters).restored == STATE
    (tmp_path / "vins.yaml").write_text("td: 1")
    assert Process(parameters).fly().restored is None
    monkeypatch.setattr(private_file, "BOOT_ID", tmp_path / "vins.yaml")
    assert Process(parameters).restored is None


def test_another_releases_state_is_never_handed_to_the_chain(monkeypatch):
    Process().fly()
    monkeypatch.setattr(saved_state, "VERSION", "9.0.0")
    process = Process()
    assert process.restored is None
    assert process.log == ["saved state is not used: another release wrote it"]


def test_on_sim_time_it_belongs_to_one_run_of_the_clock():
    Process(SIM, clock=["simulator"]).fly()
    assert Process(SIM, clock=["simulator"], now=101).restored == STATE
    assert Process(SIM, clock=["simulator"], now=99).restored is None
    assert Process(SIM, clock=["next play"], now=101).restored is None
    assert Process().restored is None


def test_a_file_damaged_anywhere_is_named_and_replaced(folder):
    Process().fly()
    (file,) = folder.iterdir()
    whole = file.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            file.write_bytes(damaged)
            process = Process()
            assert process.restored is None
            assert str(file) in process.log[0]
    process.fly()
    assert Process().restored == STATE


def test_a_state_that_the_chain_refuses_and_a_pipe_in_its_place_are_logged(folder):
    Process().fly({"frame": None})
    assert "KeyError('resets')" in Process().log[0]
    (file,) = folder.iterdir()
    file.unlink()
    os.mkfifo(file)
    assert "saved state is not used" in Process().log[0]


@pytest.mark.parametrize("spoil", ["open to others", "a link", "a file"])
def test_a_folder_that_is_not_private_is_not_used_and_the_status_says_so(folder, spoil):
    process, elsewhere = Process().fly(), folder.with_name("elsewhere")
    if spoil == "open to others":
        folder.chmod(0o777)
    else:
        folder.rename(elsewhere)
        folder.symlink_to(elsewhere) if spoil == "a link" else folder.touch()
    assert Process().restored is None
    assert len(process.fly().fly().log) == 1
    assert process.status(0).level is Level.WARN
    assert "state cannot be saved" in process.status(0).message
    folder.rename(folder.with_name("removed"))
    assert process.fly().status(0) == (Level.OK, "ready", {})

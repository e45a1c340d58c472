"""The manual names what the code has."""

import doctest
import re

import pytest

from support import ROOT
from vins_mission_tf.chains.aircraft import mission_chains
from vins_mission_tf.chains.pico import PicoChain
from vins_mission_tf.chains.pico.events import VrEvent
from vins_mission_tf.events import EventKind
from vins_mission_tf.offline.simulation import FAULTS
from vins_mission_tf.settings import load_settings
from vins_mission_tf.settings.loader import DECLARED, SECTIONS

PAGES = {page.name: page.read_text() for page in (ROOT / "docs").glob("*.md")}
SOURCE = "".join(file.read_text() for file in (ROOT / "vins_mission_tf").rglob("*.py"))


def documented_topics(page):
    rows = re.findall(r"^\| ((?:`\w+/[\w/]+`(?:, )?)+) \| (\w+)", PAGES[page], re.MULTILINE)
    return {(f"/{topic}", kind) for names, kind in rows for topic in re.findall("`(.+?)`", names)}


def published_topics(chains):
    ports = [port for chain in chains for port in chain.outputs if port.topic.count("/") > 1]
    return {(port.topic, port.msgtype.rpartition("/")[2]) for port in ports}


def test_the_aircrafts_topics():
    file = ROOT / "config/mission.yaml"
    feeds = [
        mission_chains(
            load_settings(file, {"autopilot.feed": feed, "vins.corrected_topic": "rect"})
        )
        for feed in ("mavros", "px4")
    ]
    assert documented_topics("nodes.md") == published_topics(feeds[0] + feeds[1])


def test_the_headsets_topics():
    chain = PicoChain(load_settings(None, {"pico.clutch": True}))
    assert documented_topics("pico.md") == published_topics([chain])


@pytest.mark.parametrize("page", PAGES)
def test_parameters_and_links_exist(page):
    named = re.findall(rf"`((?:{'|'.join(SECTIONS)})\.(?!yaml|launch|csv)\w+)[`:]", PAGES[page])
    assert set(named) <= DECLARED.keys()
    for file, anchor in re.findall(r"\]\((?!https)([^\s#]*?)(?:#(\S+?))?\)", PAGES[page]):
        assert (ROOT / "docs" / file).exists()
        if anchor:
            titles = re.findall(r"^#+ (.+)", PAGES[file or page], re.MULTILINE)
            assert anchor in (re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles)


def test_troubleshooting_quotes_real_messages():
    cells = re.findall(r"^\| (`.+?) \|", PAGES["troubleshooting.md"], re.MULTILINE)
    quoted = [text.strip(" …") for cell in cells for text in re.findall("`(.+?)`", cell)]
    assert [text for text in quoted if text.removesuffix(" px4_msgs") not in SOURCE] == []


def test_every_fault_is_listed():
    assert [name for name in FAULTS if f"`{name}`" not in PAGES["check.md"]] == []


def test_the_python_examples():
    failed, attempted = doctest.testfile(str(ROOT / "docs/python-api.md"), module_relative=False)
    assert (failed, attempted > 0) == (0, True)


def test_every_kind_of_event_is_listed():
    kinds = [kind.value for kind in (*EventKind, *VrEvent)]
    assert [kind for kind in kinds if f"`{kind}`" not in PAGES["replay.md"]] == []

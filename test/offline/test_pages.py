"""The report and the teaching figures, in a real browser."""

import json
import os
import re
import shutil
import subprocess
from base64 import b64decode
from urllib.parse import unquote

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.cli import cli, replay
from support.scene import OPTICAL, rpy
from vins_mission_tf.offline.simulation import Flight, simulate

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
needs_browser = pytest.mark.skipif(BROWSER is None, reason="Chromium is not installed")

# Put at the head of the page. The policy turns any request into a violation, and so blocks it.
WATCH = """<meta http-equiv="Content-Security-Policy"
  content="default-src data: blob: 'unsafe-inline' 'unsafe-eval'"><script>
const problems = [];
console.error = (...words) => problems.push(words.join(" "));
addEventListener("error", event => problems.push(event.message));
addEventListener("unhandledrejection", event => problems.push(String(event.reason)));
addEventListener("securitypolicyviolation", event => problems.push(event.blockedURI));
addEventListener("load", () => setTimeout(() => {
  const plots = [...document.querySelectorAll(".js-plotly-plot")].map(plot => plot.id);
  const blank = document.querySelectorAll(".no-webgl").length;
  const text = document.body.innerText;
  const result = JSON.stringify({problems, plots, blank, text});
  document.documentElement.textContent = btoa(encodeURIComponent(result));
}, 500));
</script>"""


def open_page(page, folder):
    watched = folder / "watched.html"
    watched.write_text(page.read_text().replace("<head>", "<head>" + WATCH, 1))
    flags = [
        "--headless",
        "--use-angle=swiftshader",
        "--enable-unsafe-swiftshader",
        "--no-first-run",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={folder / 'profile'}",
        "--virtual-time-budget=5000",
        "--dump-dom",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    dom = subprocess.run(
        [BROWSER, *flags, watched.as_uri()], capture_output=True, text=True, timeout=180
    ).stdout
    return json.loads(unquote(b64decode(re.search(r">([\w+/=]+)</html>", dom)[1])))


@needs_browser
def test_the_report_opens_offline_with_the_verdict_first_and_names_as_text(tmp_path):
    simulate(Flight(duration=10), tmp_path / "in", [("runaway", 7)])
    bag = (tmp_path / "in/bag").rename(tmp_path / "<img src=x onerror=alert(1)>")
    replay(tmp_path / "in", tmp_path / "out", bag=bag)
    page = open_page(tmp_path / "out/report.html", tmp_path)
    assert (page["problems"], page["blank"]) == ([], 0)
    assert {"alarm0-0", "alarm0-1", "path", "above"} < set(page["plots"])
    assert re.match(
        r"This recording has a problem\s+At [78]\.\d s the odometry ran away", page["text"]
    )
    titles = ("Delay", "Holes", "Velocity (m/s)", "Heading", "frame count", "test ratio", "set by")
    assert all(words in page["text"] for words in (bag.name, *titles))


@needs_browser
def test_the_teaching_figures_open_offline(tmp_path):
    cli("frames", "--out", tmp_path / "frames.html")
    page = open_page(tmp_path / "frames.html", tmp_path)
    assert (page["problems"], len(page["plots"]), page["blank"]) == ([], 9, 0)


@pytest.mark.parametrize(
    ("options", "R_HW"),
    [
        ([], rpy(10, 20, 0) * OPTICAL),
        (["--body", "aircraft"], rpy(10, 20, 0)),
        (["--imu", "--body", "aircraft"], rpy(0, 0, 0)),
    ],
)
def test_frames_prints_the_matrices_and_the_error(tmp_path, options, R_HW):
    out = cli("frames", "--out", tmp_path / "f.html", "--roll", 10, "--pitch", 20, *options).out
    printed = np.loadtxt(out.partition("R_HW\n")[2].splitlines()[:3])
    assert_allclose(printed, R_HW.as_matrix(), atol=1e-4)
    assert float(re.search(r"Alignment error: (\S+) m", out)[1]) < 1e-10


def figures_of(page):
    return json.loads(
        re.search(r"Object.entries\((\{.*\})\)\) \{\n    // Plotly's", page.read_text())[1]
    )


def test_a_topic_has_one_colour_and_each_frame_its_own(tmp_path, simulated):
    replay(simulated, tmp_path / "out")
    traces = [t for f in figures_of(tmp_path / "out/report.html").values() for t in f["data"]]
    pairs = {(t["name"], t["line"]["color"]) for t in traces if t["name"].startswith("/")}
    assert len(pairs) == len(dict(pairs)) == len(set(dict(pairs).values())) == 5
    cli("frames", "--out", tmp_path / "frames.html")
    traces = figures_of(tmp_path / "frames.html")["triads"]["data"]
    assert len({trace["line"]["color"] for trace in traces if trace["showlegend"]}) == 6


def test_frames_replaces_only_its_own_page(tmp_path):
    page = tmp_path / "notes.html"
    assert [cli("frames", "--out", page).code for _ in range(2)] == [0, 0]
    page.write_text("<title>Frames</title> of my own")
    assert (cli("frames", "--out", page).code, page.read_text()[-6:]) == (2, "my own")

"""May the aircraft fly? And what MAVROS is asked for, and the pilot told."""

from types import SimpleNamespace

import numpy as np
import pytest

from support.autopilot import RIGHT, WRONG, arming, local_poses
from support.run import Run
from support.scene import Scene, changed, move, part, seconds, stamp, without
from vins_mission_tf.chains.autopilot import checklist
from vins_mission_tf.chains.autopilot.pilot import Pilot
from vins_mission_tf.chains.autopilot.rates import Rates
from vins_mission_tf.chains.chain import Chain
from vins_mission_tf.chains.verdict import Bound, Limit, Verdict
from vins_mission_tf.events import Level
from vins_mission_tf.ports import Input, Output
from vins_mission_tf.samples import SECOND, Fix
from vins_mission_tf.settings import Settings

SCENE = Scene(sensors=("odometry", "attitude", "flight"), duration=4)
RESTING = SCENE.streams() | local_poses(SCENE) | arming((0, False))
TEXTS = "/mavros/statustext/send"


def lines(run):
    return run.sent["checklist"][-1].status.values


def failed(run):
    found = [name for name, line in lines(run).items() if line.startswith("fail")]
    assert run.sent["ready_to_fly"][-1] == (not found)
    assert run.status().values["ready to fly"] == (f"no: {', '.join(found)}" if found else "yes")
    return found


def start(parameters=None, **overrides):
    """With a MAVROS that holds these parameters. `asked` keeps the names of each request."""
    run = Run(SCENE.settings(**{"autopilot__feed": "mavros"} | overrides), "alignment_node")
    run.asked = []

    def value(name):
        x = parameters.get(name)
        return SimpleNamespace(type=0 if x is None else 3, double_value=x)

    def call(fields, on_reply):
        run.asked.append(fields["names"])
        on_reply(SimpleNamespace(values=list(map(value, fields["names"]))), run.host.now)

    for client in run.chains["alignment_node"].clients:
        if parameters is not None and client.service == "/mavros/param/get_parameters":
            client.ready, client.call = lambda: True, call
    return run


@pytest.mark.parametrize("feed", ["none", "mavros", "px4"])
def test_at_rest_it_is_ready_once_there_is_a_pose_and_says_what_it_cannot_tell(feed):
    run = start(autopilot__feed=feed).feed(part(RESTING, 0, 0.5))
    assert failed(run) == ["pose"]
    assert not failed(run.feed(part(RESTING, 0.5)))
    assert lines(run)["autopilot follows"].startswith("unknown")
    assert lines(run).get("autopilot parameters", "unknown").startswith("unknown")


@pytest.mark.parametrize(
    ("topic", "change", "words"),
    [
        ("/mavros/imu/data", lambda stream: stream[::10], "comes at 5 Hz"),
        ("/mavros/imu/data_raw", lambda stream: stream[::20], "comes at 10 Hz"),
        ("/mavros/imu/data_raw", lambda stream: [], "no message on /mavros/imu/data_raw"),
        ("/mavros/imu/data_raw", lambda stream: without(stream, 2), "has been silent"),
    ],
)
def test_a_slow_or_silent_stream_fails(topic, change, words):
    run = start().feed(RESTING | {topic: change(RESTING[topic])})
    assert "rates" in failed(run)
    assert words in lines(run)["rates"]


def test_stamps_show_whether_mavros_has_synchronised():
    rng = np.random.default_rng(0)
    on_arrival = changed(
        RESTING["/mavros/imu/data"], lambda s: s._replace(stamp=s.stamp + int(rng.integers(10**6)))
    )
    assert lines(start().feed(RESTING))["time sync"].startswith("pass")
    line = lines(start().feed(RESTING | {"/mavros/imu/data": on_arrival}))["time sync"]
    assert line.startswith("unknown: MAVROS still stamps on arrival")


def test_a_feed_to_an_autopilot_on_another_clock_fails():
    data = {t: [(r + 900 * SECOND, s) for r, s in stream] for t, stream in RESTING.items()}
    assert "time sync" in failed(start().feed(data))
    assert "time sync" not in failed(start(autopilot__feed="none").feed(data))


def test_the_bound_is_stated_and_a_witness_that_warns_fails():
    bound = Bound(Limit(0.2, "drag"), Limit(0.1, "the barometer"))
    mark, text = checklist.bound_line(Verdict(True, "", bound, {}))
    assert (mark.value, "10 m (drag) sideways, 5 m (the barometer)" in text) == ("pass", True)
    assert checklist.bound_line(Verdict(True, "", bound, {"blind": "why"}))[0].value == "fail"


@pytest.mark.parametrize(("frame", "mark"), [("odom", "fail"), ("uav1/odom", "pass")])
def test_frame_names_that_mavros_lacks_fail(frame, mark):
    settings = Settings().changed({"autopilot.feed": "mavros", "autopilot.odom_frame": frame})
    line = checklist.feed_line(settings, Output("", ""), {"uav1/odom_ned", "base_link_frd"})
    assert line.mark.value == mark


def test_an_autopilot_that_does_not_follow_fails():
    scene = Scene(position=move((2, 0, 0), 2, 4), duration=9, sensors=SCENE.sensors)
    run = start().feed(scene.streams() | local_poses(scene, move((0, 0, 0))))
    assert failed(run) == ["autopilot follows"]


@pytest.mark.parametrize("autopilot", RIGHT)
def test_each_wrong_parameter_fails_by_name_until_it_is_mended(autopilot):
    for name, value in WRONG[autopilot].items():
        run = start(RIGHT[autopilot] | {name: value}).feed(part(RESTING, 0, 1.5))
        assert failed(run) == ["autopilot parameters"]
        assert f"fail: {name} is" in lines(run)["autopilot parameters"]
    parameters, scene = (
        RIGHT[autopilot] | WRONG[autopilot],
        Scene(duration=9, sensors=SCENE.sensors),
    )
    run = start(parameters).feed(part(scene.streams(), 0, 4))
    parameters |= RIGHT[autopilot]
    assert not failed(run.feed(part(scene.streams(), 4)))
    assert lines(run)["autopilot parameters"].startswith("pass")
    assert set(run.asked[-1]) == set(parameters) != set(run.asked[0])


def test_ardupilot_may_keep_a_receiver_that_has_a_fix():
    fix = {"/mavros/global_position/raw/fix": [(stamp(1), Fix(stamp(1), (50.0, 8.0)))]}
    assert not failed(start(RIGHT["ArduPilot"] | {"GPS1_TYPE": 1}).feed(RESTING | fix))


def test_the_pilot_is_told_when_the_pose_stops_and_returns():
    scene = Scene(sensors=SCENE.sensors, duration=7)
    data = scene.streams()
    run = start().feed(data | {"/odometry": without(data["/odometry"], 3, 4)})
    ready, stopped, back = run.sent[TEXTS]
    assert (ready.detail, back.detail) == ("Pose is ready", "Pose is back")
    assert (stopped.level, stopped.detail[:39]) == (
        Level.ERROR,
        "Pose stopped: /odometry has been silent",
    )
    assert 3 < seconds(stopped.stamp) < 3.6


class Bare(Chain):
    def __init__(self):
        super().__init__("bare", Settings())

    def status(self, now):
        raise NotImplementedError


def told(verdicts):
    chain, texts = Bare(), []
    pilot = Pilot(chain, "mavros")
    chain.outputs[-1].send = texts.append
    for index, verdict in enumerate(verdicts):
        pilot.update(verdict, index * SECOND // 5, index * SECOND // 5)
    return [(text.stamp / SECOND, text.detail) for text in texts]


def test_a_flapping_pose_is_no_flood_and_a_stop_is_never_told_late():
    flapping = [Verdict(n % 4 < 2, "why", None, {}) for n in range(300)]
    texts = told(flapping + [Verdict(True, "", None, {})] * 150)
    assert len([t for t, _ in texts if t < 60]) <= 11
    assert texts[-1][1] == "Pose is back"
    for (before, _), (after, _) in zip(texts[0::2], texts[1::2], strict=False):
        assert after - before < 0.5


def test_a_warning_is_told_once_and_briefly():
    warning = {"blind": "a runaway under 2.5 m/s² would pass unseen by any witness; do this"}
    texts = told([Verdict(True, "", None, warning if n % 20 < 9 else {}) for n in range(500)])
    assert [text for _, text in texts[1:]] == ["Pose: a runaway under 2.5 m/s2 would pass unseen"]


class Link:
    """An autopilot that knows some ids, behind a link that carries `capacity` Hz of each."""

    def __init__(self, rates, ids, capacity=1000, name=""):
        chain, self.rates, self.asked, self.time = Bare(), dict(rates), [], 0
        self._ids, self._capacity = ids, capacity
        self._ports = {
            leaf: chain.add_input(Input("topic", f"mavros/{leaf}", Fix, print)) for leaf in rates
        }
        self._rates = Rates(chain, "mavros", lambda: name)
        chain.clients[0].ready, chain.clients[0].call = lambda: True, self._call

    def _call(self, fields, _):
        self.asked.append((fields["message_id"], fields["message_rate"]))
        if leaf := self._ids.get(fields["message_id"]):
            self.rates[leaf] = fields["message_rate"]

    def run(self, seconds, armed=False):
        for _ in range(seconds):
            self.time += SECOND
            for leaf, port in self._ports.items():
                port.accepted += int(min(self.rates[leaf], self._capacity))
            self._rates.tick(not armed, self.time)
        return self


SHARED = {32: "local_position/pose", 29: "imu/static_pressure"}
SHARED |= {24: "global_position/raw/fix", 245: "extended_state"}
PX4 = SHARED | {31: "imu/data", 105: "imu/data_raw"}
ARDUPILOT = SHARED | {30: "imu/data", 27: "imu/data_raw"}
SILENT = dict.fromkeys(PX4.values(), 0)
NEEDED = dict(zip(SILENT, (30, 10, 5, 2, 50, 200), strict=True))


@pytest.mark.parametrize("ids", [PX4, ARDUPILOT])
def test_rates_are_asked_for_after_each_boot_but_not_in_flight(ids):
    link = Link(SILENT, ids)
    for _ in range(2):
        link.rates = dict(SILENT)
        assert link.run(20, armed=True).rates == SILENT
        assert link.run(10).rates == NEEDED
        count = len(link.asked)
        assert len(link.run(100).asked) == count


def test_a_known_autopilot_is_asked_only_for_its_own_messages():
    assert {id for id, _ in Link(SILENT, PX4, name="PX4").run(10).asked} == set(PX4)


def test_no_rate_is_lowered_even_after_a_stall():
    fast = {leaf: 2 * rate for leaf, rate in NEEDED.items()}
    link = Link(fast, PX4).run(20)
    assert not link.asked
    link.rates = dict(SILENT)
    assert link.run(12).rates == fast


@pytest.mark.parametrize("ids", [PX4, ARDUPILOT])
def test_a_slow_link_is_asked_for_less_until_that_arrives(ids):
    link = Link({"imu/data_raw": 10}, ids, capacity=60).run(300)
    assert [rate for id, rate in link.asked if id in ids] == [200, 100, 60]
    assert len(link.asked) <= 4


def test_what_never_arrives_is_asked_for_ever_more_rarely():
    """As ArduPilot's pose, before it has an origin."""
    asked = Link({"local_position/pose": 0}, {}).run(300).asked
    assert (4 < len(asked) < 10, set(asked)) == (True, {(32, 30)})


def test_an_armed_aircrafts_rates_are_left_alone_until_it_disarms():
    run, asked, scene = start(), [], Scene(sensors=SCENE.sensors, duration=12)
    for client in run.chains["alignment_node"].clients:
        if client.service == "/mavros/set_message_interval":
            client.ready, client.call = (
                lambda: True,
                lambda fields, _: asked.append((run.host.now, *fields.values())),
            )
    run.feed(scene.streams() | arming((0, True), (7, False)))
    assert 7 < seconds(asked[0][0]) < 11
    assert {row[1:] for row in asked} == {(32, 30), (29, 10), (24, 5), (245, 2)}


def test_parameters_are_forgotten_when_the_autopilot_disconnects():
    run = start(RIGHT["PX4"]).feed(RESTING | arming((0, False), (2, None)))
    assert lines(run)["autopilot parameters"].startswith("unknown")

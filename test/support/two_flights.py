"""A recording of two flights with MAVROS's arming, for the tests of `replay`."""

import sqlite3
from contextlib import closing
from functools import cache

from vins_mission_tf.offline.bags import BagWriter
from vins_mission_tf.offline.simulation import Flight, in_order, manoeuvres, streams
from vins_mission_tf.offline.simulation.faults import inject
from vins_mission_tf.offline.simulation.sensors import ATTITUDE, EPOCH, FLIGHT_IMU, ODOMETRY
from vins_mission_tf.offline.simulation.write import ENCODERS, write_settings
from vins_mission_tf.wire.cdr import Writer

# Armed from 3 s. It lands by 12 s, rests, and takes off again at 22 s.
FLIGHT = Flight(
    3, 29, rest=4, imu_rate=100, odometry_rate=10, manoeuvre=manoeuvres.two_flights(5, 10)
)
ARMED_S = ((3, 12.5), (21, 29))
STATE = "mavros_msgs/msg/State"


def ns(seconds):
    return EPOCH + round(seconds * 1e9)


@cache
def healthy():
    return {t: list(s) for t, s in streams(FLIGHT, [ODOMETRY, ATTITUDE, FLIGHT_IMU]).items()}


def without(data, topics, begin, end):
    return {
        topic: [m for m in rows if topic not in topics or not ns(begin) <= m[0] < ns(end)]
        for topic, rows in data.items()
    }


def faulty(data, *faults):
    for name, seconds in faults:
        data = inject(data, name, ns(seconds), gravity_aligned=True)
    return {topic: list(rows) for topic, rows in data.items()}


def record(folder, data, armed=ARMED_S, off=(0, 0), span=(0, 29), **parameters):
    """With MAVROS's state twice a second. The autopilot is disconnected during `off`."""
    folder.mkdir(exist_ok=True)
    write_settings(FLIGHT, folder)
    lines = {"autopilot.armed_topic": "/mavros/state", **parameters}
    text = (folder / "params.yaml").read_text()
    text += "imu_node:\n  ros__parameters:\n" + "".join(f"    {k}: {v}\n" for k, v in lines.items())
    (folder / "params.yaml").write_text(text)
    messages = [(t, r, ENCODERS[t][0], ENCODERS[t][1](s)) for t, r, s in in_order(data)]
    for t in (half / 2 for half in range(58)):
        flags = (not off[0] <= t < off[1], any(begin <= t < end for begin, end in armed))
        raw = Writer().header(ns(t), "").put("??", *flags).bytes()
        messages.append(("/mavros/state", ns(t), STATE, raw))
    with BagWriter(folder / "bag") as bag:
        for topic, receipt, msgtype, raw in messages:
            if ns(span[0]) <= receipt < ns(span[1]):
                # The writer does not know MAVROS's types, so the name is put in afterwards.
                bag.topic(topic, "std_msgs/msg/Bool" if msgtype == STATE else msgtype)(receipt, raw)
    with closing(sqlite3.connect(folder / "bag/bag.db3")) as database, database:
        database.execute("UPDATE topics SET type = ? WHERE name = '/mavros/state'", [STATE])
    return folder

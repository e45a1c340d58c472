"""A replay with rosbags, numpy and transforms3d:  plain_replay.py FLIGHT OUT

It writes the same files as `replay`, from a simulated flight's folder.
"""

import csv
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
from geometry import Aircraft, mount, seconds
from plotly.subplots import make_subplots
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from transforms3d import euler, quaternions

flight, out = map(Path, sys.argv[1:])
out.mkdir()
store = get_typestore(Stores.ROS2_HUMBLE)
aircraft = Aircraft(mount((0.15, 0.02, -0.04), (0, 20, 0)), np.eye(4))
rows, counts, connections = defaultdict(list), Counter(), {}
COVARIANCE = (0.01 * np.eye(6)).ravel()


def make(name, *fields):
    package, _, kind = name.rpartition("/")
    return store.types[f"{package or 'geometry_msgs'}/msg/{kind}"](*fields)


def write(topic, message):
    msgtype = message.__msgtype__
    if topic not in connections:
        connections[topic] = writer.add_connection(topic, msgtype, typestore=store)
    writer.write(connections[topic], receipt, store.serialize_cdr(message, msgtype))


def pose(X):
    w, x, y, z = quaternions.mat2quat(X[:3, :3])
    return make("Pose", make("Point", *X[:3, 3]), make("Quaternion", x, y, z, w))


def motion(kind, v):
    return make(kind, make("Vector3", *v), make("Vector3", 0.0, 0.0, 0.0))


def write_odometry(name, header, X, v):
    result = pose(X)
    twist = make("TwistWithCovariance", motion("Twist", X[:3, :3].T @ v), COVARIANCE)
    write(
        f"/mission/{name}",
        make(
            "nav_msgs/Odometry",
            header,
            "base_link",
            make("PoseWithCovariance", result, COVARIANCE),
            twist,
        ),
    )
    q = result.orientation
    rows[name].append([seconds(header), *X[:3, 3], q.x, q.y, q.z, q.w, *v])
    return result


def transform(header, child, message):
    p = message.position
    return make(
        "TransformStamped",
        header,
        child,
        make("Transform", make("Vector3", p.x, p.y, p.z), message.orientation),
    )


def on_odometry(header):
    X, level = aircraft.X_MB, np.eye(4)
    result = write_odometry("odometry", header, X, aircraft.v)
    level[:3, :3] = euler.euler2mat(*euler.mat2euler(X[:3, :3])[:2], 0).T
    in_body = make("std_msgs/Header", header.stamp, "base_link")
    write("/mission/pose", make("PoseStamped", header, result))
    write("/mission/camera_pose", make("PoseStamped", header, pose(X @ aircraft.X_BC)))
    write("/mission/twist", make("TwistStamped", header, motion("Twist", aircraft.v)))
    write(
        "/tf",
        make(
            "tf2_msgs/TFMessage",
            [transform(header, "base_link", result), transform(in_body, "base_level", pose(level))],
        ),
    )


with AnyReader([flight / "bag"]) as reader, Writer(out / "bag", version=8) as writer:
    inputs = [c for c in reader.connections if c.msgtype.endswith(("/Imu", "/Odometry"))]
    for connection, receipt, raw in reader.messages(inputs):  # noqa: B007
        topic, message = connection.topic, reader.deserialize(raw, connection.msgtype)
        header = make("std_msgs/Header", message.header.stamp, "mission")
        counts[topic] += 1
        if topic == "/mavros/imu/data":
            aircraft.on_attitude(message)
        elif topic == "/odometry":
            if aircraft.on_odometry(message):
                on_odometry(header)
        else:
            name = "camera_imu" if "camera" in topic else "flight_imu"
            if name == "flight_imu" and aircraft.predict(message):
                write_odometry("fast_odometry", header, *aircraft.fast[1:])
            if (a := aircraft.acceleration(message, name == "camera_imu")) is not None:
                write(
                    f"/mission/{name}/acceleration",
                    make("AccelStamped", header, motion("Accel", a)),
                )
                rows[name].append([seconds(header), *a])

figure = make_subplots(rows=len(rows))
for index, (name, table) in enumerate(rows.items(), 1):
    with (out / f"{name}.csv").open("w", newline="") as file:
        csv.writer(file).writerows(table)
    data = np.array(table)
    for column in data.T[1:4]:
        figure.add_trace(go.Scatter(x=data[:, 0], y=column, name=name), row=index, col=1)
figure.write_html(out / "report.html")
np.savetxt(out / "trajectory.tum", np.array(rows["odometry"])[:, :8], fmt="%.9f")
(out / "summary.json").write_text(json.dumps({"inputs": counts}))

"""PX4's ULog files, from 1.9 on, through pyulog."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ...geometry import Array
from .. import quaternions
from .log import Log, Series, enu, enu_flu, estimate_of, finite, flu, from_euler

# The poses as they were received; and as 1.12's estimator passed them on, thinned by the logger.
VISION_TOPICS = ("vehicle_visual_odometry", "estimator_visual_odometry_aligned")
TOPICS = (
    *VISION_TOPICS,
    *("sensor_combined", "vehicle_attitude", "vehicle_local_position", "actuator_armed"),
    *("vehicle_land_detected", "vehicle_air_data", "sensor_baro", "vehicle_gps_position"),
    *("estimator_status", "estimator_selector_status", "estimator_innovations"),
    *("estimator_innovation_test_ratios", "estimator_aid_src_ev_pos"),
    *("estimator_aid_src_ev_hgt", "estimator_aid_src_ev_yaw"),
)
CS_EV_POS = 12  # the bit of estimator_status.control_mode_flags
VELOCITY_IN_BODY = 3  # VELOCITY_FRAME_BODY_FRD
FIX_3D = 3
COLOUR = re.compile(r"\x1b\[\d+m")  # some messages are coloured for a terminal
MAX_HECTOPASCALS = 2000  # sensor_baro is in Pa from 1.14 on

Topic = dict[str, Any]


def read_px4(path: Path) -> Log:
    from pyulog import ULog

    ulog = ULog(str(path), list(TOPICS))
    topics = _primary({(data.name, data.multi_id): data.data for data in ulog.data_list})
    changed = {name: value for _, name, value in ulog.changed_parameters}
    parameters = finite(ulog.initial_parameters | changed)
    delay = parameters.get("EKF2_EV_DELAY", 0) / 1000
    x, y, z = (parameters.get(f"EKF2_EV_POS_{axis}", 0.0) for axis in "XYZ")

    def series(name: str, *fields: str) -> Series:
        topic = topics.get(name)
        return Series.of(_time(topic), _columns(topic, *fields)) if topic else Series()

    imu, angles = topics["sensor_combined"], topics["vehicle_attitude"]
    rate, force = _vector(imu, "gyro_rad"), _vector(imu, "accelerometer_m_s2")
    attitude = Series.of(_time(angles), enu_flu(_rotation(angles)))
    estimate = Series()
    if local := topics.get("vehicle_local_position"):
        p, v = _columns(local, "x", "y", "z"), _columns(local, "vx", "vy", "vz")
        estimate = estimate_of(_time(local), p, v, attitude)
    received = next((topics[name] for name in VISION_TOPICS if name in topics), None)
    flags = series("estimator_status", "control_mode_flags")
    pressure = series("vehicle_air_data", "baro_pressure_pa") or series("sensor_baro", "pressure")
    return Log(
        path=path,
        autopilot="px4",
        parameters=parameters,
        texts=[
            (text.timestamp / 1e6, COLOUR.sub("", text.message).strip())
            for text in ulog.logged_messages
        ],
        imu=Series.of(_time(imu), flu(rate), flu(force)),
        attitude=attitude,
        estimate=estimate,
        vision=_vision(received) if received else _vision_as_fused(topics, delay),
        every_pose=VISION_TOPICS[0] in topics,
        delay=delay,
        sensor_xyz=(x, -y, -z),
        fused=Series.of(flags.t, flags.values // 2**CS_EV_POS % 2),
        innovation=_innovation(topics),
        armed=series("actuator_armed", "armed"),
        landed=series("vehicle_land_detected", "landed"),
        pressure=Series.of(
            pressure.t, pressure.values * np.where(pressure.values < MAX_HECTOPASCALS, 100, 1)
        ),
        gnss=_gnss(topics["vehicle_gps_position"])
        if "vehicle_gps_position" in topics
        else Series(),
        loss="corrupt in places" if ulog.file_corruption else "",
    )


def _primary(topics: dict[tuple[str, int], Topic]) -> dict[str, Topic]:
    """Of several estimators, the one that flew the aircraft longest; else each first instance."""
    selector = topics.get(("estimator_selector_status", 0))
    flown = np.bincount(selector["primary_instance"]).argmax() if selector else 0
    return {
        name: topic
        for (name, instance), topic in sorted(topics.items(), key=lambda item: item[0])
        if instance == 0 or (instance == flown and name.startswith("estimator_"))
    }


def _time(topic: Topic) -> Array:
    return np.asarray(topic["timestamp"] / 1e6)


def _stamp(topic: Topic) -> Array:
    sampled = np.asarray(topic.get("timestamp_sample", 0))
    return np.where(sampled, sampled / 1e6, _time(topic))


def _columns(topic: Topic, *fields: str) -> Array:
    return np.column_stack([topic[field] for field in fields]).astype(float)


def _vector(topic: Topic, name: str) -> Array:
    return _columns(topic, *(f"{name}[{index}]" for index in range(3)))


def _rotation(topic: Topic) -> Array:
    return _columns(topic, "q[1]", "q[2]", "q[3]", "q[0]")


def _vision(topic: Topic) -> Series:
    if "x" in topic:  # before 1.14
        p, v = _columns(topic, "x", "y", "z"), _columns(topic, "vx", "vy", "vz")
        variance = topic["pose_covariance[0]"]
    else:
        p, v = _vector(topic, "position"), _vector(topic, "velocity")
        variance = topic["position_variance[0]"]
    q = _rotation(topic)
    in_body = np.reshape(topic.get("velocity_frame", 0) == VELOCITY_IN_BODY, (-1, 1))
    v = np.where(in_body, quaternions.apply(q, v), v)
    return Series.of(_time(topic), enu(p), enu_flu(q), enu(v), variance, _stamp(topic))


def _vision_as_fused(topics: dict[str, Topic], delay: float) -> Series:
    """From 1.16, samples of what the estimator took from the vision are in every log."""
    if not (place := topics.get("estimator_aid_src_ev_pos")):
        return Series()
    stamp = _stamp(place) + delay
    unknown = np.full_like(stamp, np.nan)

    def observed(name: str) -> Array:
        topic = topics.get(f"estimator_aid_src_ev_{name}")
        if not topic:
            return unknown
        return Series.of(_stamp(topic), topic["observation"]).held(_stamp(place))[:, 0]

    p = np.column_stack([place["observation[0]"], place["observation[1]"], observed("hgt")])
    q = from_euler(0 * stamp, 0 * stamp, observed("yaw"))
    return Series.of(stamp, enu(p), q, *[unknown] * 4, stamp)


def _innovation(topics: dict[str, Topic]) -> Series:
    if not {"estimator_innovations", "estimator_innovation_test_ratios"} <= topics.keys():
        return Series()
    metres, ratios = (
        Series.of(_time(topic), _columns(topic, "ev_hpos[0]", "ev_hpos[1]", "ev_vpos"))
        for topic in (topics["estimator_innovations"], topics["estimator_innovation_test_ratios"])
    )
    distance = np.linalg.norm(np.nan_to_num(metres.values), axis=1)
    return Series.of(metres.t, distance, np.nan_to_num(ratios.held(metres.t)).max(axis=1))


def _gnss(topic: Topic) -> Series:
    if "lat" in topic:  # before 1.15
        place = _columns(topic, "lat", "lon") / 1e7
    else:
        place = _columns(topic, "latitude_deg", "longitude_deg")
    fixes = Series.of(_time(topic), place, _columns(topic, "eph", "vel_e_m_s", "vel_n_m_s"))
    return fixes[topic["fix_type"] >= FIX_3D]

"""ArduPilot's DataFlash files, from Copter 3.3 on."""

from pathlib import Path

import numpy as np

from ...geometry import Array
from .dataflash import Dataflash, Table
from .log import Log, Series, enu, estimate_of, finite, flu, from_euler

ARMED, DISARMED, LAND_COMPLETE, NOT_LANDED = 10, 11, 18, 28  # EV.Id
FIX_3D = 3
EXTERNAL_NAV = 6  # EK3_SRCn_POSXY
CONSTANT_POSITION, POSITION_TIMEOUT = 1 << 7, 1  # of XKF4.SS and XKF4.TS
MAX_PADDING_BYTES = 528  # a log on flash memory ends in a page that is not full


def read_ardupilot(path: Path) -> Log:
    file = Dataflash(path)
    named, texts = file.table("PARM"), file.table("MSG")
    names = map(_text, named.get("Name", []))
    parameters = finite(dict(zip(names, named.get("Value", []), strict=True)))
    x, y, z = (parameters.get(f"VISO_POS_{axis}", 0.0) for axis in "XYZ")
    imu, angles, status = _only(file.table("IMU"), "I"), file.table("ATT"), file.table("XKF4")
    core = int(np.bincount(status["PI"].clip(0)).argmax()) if "PI" in status else 0
    status, local = _only(status, "C", core), _only(file.table("XKF1", "NKF1", "EKF1"), "C", core)
    rate, force = _columns(imu, "GyrX", "GyrY", "GyrZ"), _columns(imu, "AccX", "AccY", "AccZ")
    attitude = Series.of(angles["t"], _attitude(angles, "Roll", "Pitch", "Yaw"))
    estimate = Series()
    if local:
        p, v = _columns(local, "PN", "PE", "PD"), _columns(local, "VN", "VE", "VD")
        estimate = estimate_of(local["t"], p, v, attitude)
    fused = _fused(status, _only(file.table("XKFS"), "C", core), parameters)
    events, barometer = file.table("EV"), _only(file.table("BARO"), "I")
    # Unless LOG_DISARMED is set, the log begins on arming.
    armed = Series.of(imu["t"][:1], [not parameters.get("LOG_DISARMED")])
    return Log(
        path=path,
        autopilot="ardupilot",
        parameters=parameters,
        texts=list(zip(texts.get("t", []), map(_text, texts.get("Message", [])), strict=True)),
        imu=Series.of(imu["t"], flu(rate), flu(force)),
        attitude=attitude,
        estimate=estimate,
        vision=_vision(file.table("VISP"), file.table("VISV")),
        every_pose=True,
        delay=parameters.get("VISO_DELAY_MS", 0) / 1000,
        sensor_xyz=(x, -y, -z),
        fused=fused,
        innovation=_innovation(_only(file.table("XKF3"), "C", core), status),
        armed=_flag(events, ARMED, DISARMED) or armed,
        landed=_flag(events, LAND_COMPLETE, NOT_LANDED),
        pressure=Series.of(barometer["t"], barometer["Press"]) if barometer else Series(),
        gnss=_gnss(_only(file.table("GPS"), "I"), _only(file.table("GPA"), "I")),
        loss="corrupt in places" if file.unread_bytes > MAX_PADDING_BYTES else "",
    )


def _text(raw: bytes) -> str:
    return raw.partition(b"\0")[0].decode(errors="replace")


def _only(table: Table, column: str, instance: int = 0) -> Table:
    """One sensor's or one core's rows. Old versions give each a message of its own."""
    if column not in table:
        return table
    rows = table[column] == instance
    return {name: values[rows] for name, values in table.items()} if rows.any() else {}


def _columns(table: Table, *names: str) -> Array:
    return np.column_stack([table[name] for name in names]).astype(float)


def _attitude(table: Table, *angles: str) -> Array:
    return from_euler(*np.radians(_columns(table, *angles)).T)


def _flag(events: Table, on: int, off: int) -> Series:
    """Before its first event, a flag is the opposite."""
    rows = np.isin(events.get("Id", []), (on, off))
    if not rows.any():
        return Series()
    values = events["Id"][rows] == on
    return Series.of(np.append(0.0, events["t"][rows]), np.append(~values[0], values))


def _vision(poses: Table, speeds: Table) -> Series:
    if not poses:
        return Series()
    t, p = poses["t"], _columns(poses, "PX", "PY", "PZ")
    q = _attitude(poses, *(("R", "P", "Y") if "R" in poses else ("Roll", "Pitch", "Yaw")))
    v = np.full_like(p, np.nan)
    if speeds:
        v = Series.of(speeds["CTimeMS"], _columns(speeds, "VX", "VY", "VZ")).held(poses["CTimeMS"])
    return Series.of(t, enu(p), q, enu(v), poses.get("PErr", 0 * t) ** 2, poses["CTimeMS"] / 1e3)


def _fused(status: Table, sources: Table, parameters: dict[str, float]) -> Series:
    if not status:
        return Series()
    t = status["t"]
    chosen = Series.of(sources["t"], sources["SS"]).held(t)[:, 0] if "SS" in sources else 0 * t
    external = [n for n in range(3) if parameters.get(f"EK3_SRC{n + 1}_POSXY") == EXTERNAL_NAV]
    aided = (status["SS"] & CONSTANT_POSITION == 0) & (status["TS"] & POSITION_TIMEOUT == 0)
    return Series.of(t, np.isin(chosen, external) & aided)


def _innovation(innovations: Table, status: Table) -> Series:
    """They are of the vision only while it is fused. XKF4.SP is the root of the test ratio."""
    if not (innovations and status):
        return Series()
    t, ratio = innovations["t"], Series.of(status["t"], status["SP"] ** 2)
    return Series.of(t, np.hypot(innovations["IPN"], innovations["IPE"]), ratio.held(t))


def _gnss(fixes: Table, accuracies: Table) -> Series:
    if not fixes:
        return Series()
    t, speed, course = fixes["t"], fixes["Spd"], np.radians(fixes["GCrs"])
    accuracy = Series.of(accuracies["t"], accuracies["HAcc"]).held(t) if accuracies else 0 * t
    east, north = speed * np.sin(course), speed * np.cos(course)
    return Series.of(t, fixes["Lat"], fixes["Lng"], accuracy, east, north)[
        fixes["Status"] >= FIX_3D
    ]

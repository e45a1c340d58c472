"""What truly happened, and what the autopilot was fed.

`trace.csv` holds both at 10 Hz, and `status.log` what the nodes said. `fed.csv` and `autopilot.csv`
hold each position by its stamp.
"""

import csv
import math
import re
from itertools import pairwise
from pathlib import Path

import px4_dds
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from frames import LevelFrame, degrees_between, swap_world, yaw_of
from nav_msgs.msg import Odometry
from ros import BEST_EFFORT, SECOND, time_of, wxyz, xyz
from sensor_msgs.msg import Imu

TRACE_PERIOD = SECOND // 10
COLUMNS = ["x", "y", "z", "yaw_deg"]


def _log(name):
    return Path(name).open("w", buffering=1)


class Recorder:
    def __init__(self, simulation):
        self._simulation, self._truth, self._fed = simulation, {}, []
        self._autopilot_yaw = math.nan
        # Its newest lines, by name.
        self.checklist = {}
        # The first of each kind while armed.
        self.warnings = {}
        self._statuses, self._trace = _log("status.log"), csv.writer(_log("trace.csv"))
        self._fed_log, self._theirs = csv.writer(_log("fed.csv")), csv.writer(_log("autopilot.csv"))
        names = [f"{who}_{name}" for who in ("true", "autopilot", "fed") for name in COLUMNS]
        self._trace.writerow(["time_s", "armed", "mode", *names])
        simulation.ros.subscribe(Odometry, "mavros/odometry/out", self._on_feed, BEST_EFFORT)
        if (flight := simulation.flight).agent:
            px4_dds.watch_feed(simulation.ros, flight, self._note_fed)
        simulation.ros.subscribe(Imu, "mavros/imu/data", self._on_attitude, BEST_EFFORT)
        simulation.ros.subscribe(DiagnosticArray, "/diagnostics", self._on_statuses, 100)
        simulation.ros.subscribe(
            DiagnosticArray, "mission/checklist", self._on_checklist, BEST_EFFORT
        )
        simulation.link.on("LOCAL_POSITION_NED", self._on_position)
        simulation.tickers.append(self._tick)

    def _on_checklist(self, message):
        self.checklist = {pair.key: pair.value for pair in message.status[0].values}
        self._on_statuses(message)

    def _on_statuses(self, message):
        own = f"/{self._simulation.flight.namespace}"
        for status in (status for status in message.status if status.name.startswith(own)):
            values = {pair.key: pair.value for pair in status.values}
            time_s, link = self._simulation.now / SECOND, self._simulation.link
            print(time_s, status.name, status.message, values, sep=" | ", file=self._statuses)
            if status.level != DiagnosticStatus.OK and link.armed:
                self.warnings.setdefault(re.sub(r"[\d.]+", "", status.message), status.message)

    def _on_feed(self, message):
        p, R = xyz(message.pose.pose.position), wxyz(message.pose.pose.orientation)
        self._note_fed(time_of(message), p, R)

    def _note_fed(self, time, p, R):
        self._fed.append((time, p, R))
        self._fed_log.writerow([time / SECOND, *p])

    def _on_position(self, message):
        self._theirs.writerow(
            [message.time_boot_ms / 1e3, *swap_world((message.x, message.y, message.z))]
        )

    def _on_attitude(self, message):
        self._autopilot_yaw = yaw_of(wxyz(message.orientation))

    def _tick(self, now):
        aircraft, link = self._simulation.aircraft, self._simulation.link
        self._truth[now] = aircraft.p, aircraft.R
        if now % TRACE_PERIOD or "HEARTBEAT" not in link.latest:
            return
        local, unknown = link.latest.get("LOCAL_POSITION_NED"), (math.nan,) * 3
        poses = [
            (aircraft.p, yaw_of(aircraft.R)),
            (swap_world((local.x, local.y, local.z)) if local else unknown, self._autopilot_yaw),
            (self._fed[-1][1], yaw_of(self._fed[-1][2])) if self._fed else (unknown, math.nan),
        ]
        numbers = [f"{number:.3f}" for p, yaw in poses for number in (*p, math.degrees(yaw))]
        mode = link.latest["HEARTBEAT"].custom_mode
        self._trace.writerow([now / SECOND, int(link.armed), f"{mode:#x}", *numbers])

    def positions(self, since):
        return [p for time, (p, _) in self._truth.items() if time >= since]

    def turn_deg(self, since):
        """The furthest that the nose has turned."""
        yaws = [yaw_of(R) for time, (_, R) in self._truth.items() if time >= since]
        return max(degrees_between(yaw, yaws[0]) for yaw in yaws)

    def silence_s(self, since):
        """The longest gap in the feed."""
        times = [since, *(time for time, *_ in self._fed if time > since), self._simulation.now]
        return max(later - earlier for earlier, later in pairwise(times)) / SECOND

    def back_s(self, since):
        """How long after that moment the feed's next pose was taken."""
        return next(((time - since) / SECOND for time, *_ in self._fed if time >= since), math.inf)

    def frame_shift_m(self, since):
        """How far the last fed position is from the truth, in the frame that was fed then."""
        before, last = [fed for fed in self._fed if fed[0] <= since][-1], self._fed[-1]
        frame = LevelFrame.between(*self._truth_at(before[0]), *before[1:])
        return math.dist(frame.to_parent(last[1]), self._truth_at(last[0])[0])

    def _truth_at(self, time):
        return self._truth[min(self._truth, key=lambda other: abs(other - time))]

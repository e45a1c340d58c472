"""Finds L, feeds the autopilot in it, and watches what the autopilot makes of that."""

import math
from collections import deque
from collections.abc import Callable

from ...events import EventKind, Level
from ...geometry import Pose, Rotation, Vector
from ...geometry.conventions import heading_of, heads_north
from ...geometry.vector import norm
from ...samples import SECOND
from ...settings.link import AutopilotLink, Link
from ..chain import Chain, Every
from ..history import attitude_near
from ..mission.estimate import Estimate
from ..mission.frames import Frames
from ..sensing.sensors import Sensors
from ..verdict import Verdict
from . import checklist
from .feed import make_feed
from .following import WINDOW, Finding, Following, FollowingWatch
from .local_pose import JUMP, LocalPoses
from .mavros import Mavros
from .setpoints import Setpoints

# A booting autopilot heads north until it has read its compass, which takes PX4 about a second.
COMPASS_TIME = 3 * SECOND
COMPARISON_PERIOD = REVIEW_PERIOD = SECOND // 5
# The share of each pose's age that goes into their mean, which so spans some seconds.
AGE_GAIN = 0.02


class Autopilot:
    def __init__(self, chain: Chain, link: AutopilotLink, sensors: Sensors, frames: Frames) -> None:
        self._chain, self._sensors, self._frames = chain, sensors, frames
        self._feed = make_feed(chain, link)
        self._poses = LocalPoses(chain.settings, link.pose_topic, sensors, self._on_jump)
        self._setpoints = Setpoints(chain, link, sensors, frames, self._poses)
        chain.add_input(self._poses.input)
        self._link, self._checklist = link, checklist.Checklist(chain)
        self._mavros = Mavros(chain, link.root, sensors) if link.kind is Link.MAVROS else None
        self._verdict = Verdict(False, "starting", None, {})
        self._review_timer = Every(REVIEW_PERIOD)
        self._age_s: float | None = None
        # `find_frame` replaces it, unless L is taken over from a process that died.
        self._watch = FollowingWatch(after_break=True)
        self._uncompared: deque[Estimate] = deque(maxlen=SECOND // COMPARISON_PERIOD)
        self._comparison_timer = Every(COMPARISON_PERIOD)
        self._reboots = self._booted = self._compared = 0
        self._rebooted = self._announced = False

    @property
    def needs_frame(self) -> bool:
        return self._feed is not None and (self._rebooted or self._frames.X_LO is None)

    def tick(self, verdict: Callable[[], Verdict], now: int) -> None:
        if self._reboots != self._sensors.reboots:
            self._reboots, self._rebooted, self._booted = self._sensors.reboots, True, 0
        if self._sensors.attitude.accepted:
            self._booted = self._booted or self._sensors.attitude.stamp
        self._setpoints.tick(now)
        if self._review_timer.due(now):
            self._verdict = verdict()
            if self._checklist.wanted():
                self._checklist.publish(self._lines(now), now)
            if self._mavros:
                self._mavros.tick(now)
                self._mavros.pilot.update(self._verdict, now, self._sensors.clock.steady(now))

    def _lines(self, now: int) -> dict[str, checklist.Line]:
        settings = self._chain.settings
        lines = {
            "pose": checklist.pose_line(self._verdict),
            "rates": checklist.rates_line(self._chain.inputs, now),
            "time sync": checklist.sync_line(settings, self._link, self._sensors, now),
            "bound": checklist.bound_line(self._verdict),
        }
        if self._feed is None:
            return lines | {"autopilot follows": checklist.NO_FEED}
        tf_frames = self._setpoints.placing.tree.frames
        return lines | {
            "feed": checklist.feed_line(settings, self._feed.output, tf_frames),
            "autopilot follows": checklist.following_line(self.finding(now)),
            "autopilot parameters": checklist.parameters_line(
                self._mavros.audit(self._age_s) if self._mavros else None
            ),
        }

    def stop(self, now: int) -> None:
        """A velocity must not outlive this process."""
        self._setpoints.stop(now)

    def _on_jump(self, step: Vector, p_LB: Vector, now: int) -> None:
        frames, level, result = self._frames, Level.WARN, "set-points follow it"
        if self._feed is None and frames.X_ML:
            frames.X_ML = frames.X_ML @ Pose(step).inverse()
        elif self._announced and math.dist(p_LB, frames.local.p_LB) > JUMP:
            # Either of us may be the wrong one, so it must not be led after our pose.
            self._poses.astray, level = norm(step), Level.ERROR
            self._setpoints.hold(now)
            result = "set-points are held back until it agrees with the feed again"
        else:
            self._poses.astray = 0.0
            return
        detail = f"the autopilot's position jumped by {norm(step):.1f} m; {result}"
        self._chain.report(now, level, EventKind.AUTOPILOT_JUMP, detail)

    def find_frame(self, X_FO: Pose, X_OB: Pose, stamp: int, on_ground: bool, now: int) -> None:
        """Starts L where the autopilot believes that the aircraft is. F is any level frame."""
        frames = self._frames
        if frames.X_LO and not on_ground:
            # What looked like a reboot may have been a break in the link.
            return
        X_LB = self._poses.near(stamp)
        R_LB = X_LB and X_LB.R
        if self._sensors.attitude.topic:
            R_LB = attitude_near(self._sensors.attitudes, stamp)
            if R_LB is None or (on_ground and self._compass_unread(R_LB)):
                return
        frames.begin_local(X_FO, X_OB, X_LB and X_LB.p, R_LB, now)
        self._rebooted, self._watch = False, FollowingWatch(after_break=not on_ground)
        self._uncompared.clear()
        self._compared, self._poses.astray = stamp, 0.0

    def _compass_unread(self, R_LB: Rotation) -> bool:
        young = not self._booted or self._sensors.attitude.stamp - self._booted < COMPASS_TIME
        return young and heads_north(heading_of(R_LB))

    def offer(self, estimate: Estimate, X_FO: Pose, velocity_limit: float, now: int) -> None:
        """Takes a pose in some frame F. One that is only fed, such as a coast's, is not in M."""
        frames, stamp = self._frames, estimate.stamp - self._sensors.clock.offset
        if X_FO is frames.X_MO:
            self._setpoints.placing.note_pose(stamp, estimate.X, now)
        if self._feed:
            if frames.X_LO is None:
                return
            X_LF = frames.X_LO @ X_FO.inverse()
            self._feed.note(stamp, X_LF.apply(estimate.X.p))
            if not self._feed.due(stamp):
                return
            estimate = estimate.moved(X_LF)
            self._feed.send(estimate._replace(stamp=stamp), frames.local, velocity_limit)
            frames.note_fed(estimate.X.p)
            if 0 <= (age_s := (now - stamp) / SECOND) <= self._link.max_age_s:
                mean_s = self._age_s or age_s
                self._age_s = mean_s + AGE_GAIN * (age_s - mean_s)
            if not self._announced:
                self._announce(now)
        if self._poses.input.topic and self._comparison_timer.due(stamp):
            self._uncompared.append(estimate)
            self._compare()

    def _announce(self, now: int) -> None:
        self._announced, self._compared = True, now + self._sensors.clock.offset
        detail = (
            "feeding the autopilot in its own frame. Set-points sent straight to it are not "
            "mission coordinates; publish those on mission/setpoint"
        )
        self._chain.report(now, Level.OK, EventKind.FEED, detail)

    def _compare(self) -> None:
        while self._uncompared and self._uncompared[0].stamp <= self._poses.newest:
            ours = self._uncompared.popleft()
            if X_LB := self._poses.at(ours.stamp):
                self._compared = ours.stamp
                if self._feed:
                    self._watch.compare(ours.stamp, ours.X, ours.v, X_LB)
                    if math.dist(ours.X.p, X_LB.p) < JUMP:
                        self._poses.astray = 0.0
                else:
                    self._frames.measure_local(ours.X, X_LB)

    def finding(self, now: int) -> Finding:
        port = self._poses.input
        if self._poses.astray:
            advice = (
                f"the autopilot is not fusing our position: it jumped {self._poses.astray:.1f} m"
            )
            return Finding(Following.NOT_FUSING, advice)
        if not (self._announced and port.topic and self._uncompared):
            return self._watch.finding
        if self._uncompared[-1].stamp - self._compared < WINDOW:
            return self._watch.finding
        if port.heard_within(SECOND, now):
            cause = f"the stamps on {port.topic} do not match ours; try autopilot.stamps: receipt"
        else:
            cause = (
                f"{port.silence(now)}. ArduPilot sends none until it fuses ours (VISO_TYPE, "
                "EK3_SRC1_POSXY) and its EKF origin is set"
            )
        return Finding(Following.NO_POSE, f"cannot see if the autopilot follows us: {cause}")

    def status_values(self, now: int) -> dict[str, object]:
        failed = checklist.failures(self._lines(now))
        values: dict[str, object] = {"ready to fly": f"no: {failed}" if failed else "yes"}
        if self._feed:
            values["autopilot follows"] = self.finding(now).following.value
        if self._watch.difference:
            values["autopilot differs by"] = str(self._watch.difference)
        if self._setpoints.limited:
            values["set-points limited by the box"] = self._setpoints.limited
        return values

    def own_pose(self, stamp: int) -> Pose | None:
        """`X_LB`, going by the autopilot alone."""
        return self._poses.near(stamp)

    def warnings(self, now: int) -> dict[str, str]:
        following, advice = self.finding(now)
        warnings = {f"autopilot {following.name}": advice, "setpoint": self._setpoints.warning(now)}
        return {cause: text for cause, text in warnings.items() if text}

"""The five guarantees of docs/guards.md, as checks of one drawn flight.

Each is worked out from the faults that were put in and from the truth, never from what the chain
says of itself, but for the bound that it states.
"""

import math
import re
from typing import NamedTuple

import numpy as np

from support.autopilot import MAVROS_FEED, MAVROS_GOAL
from support.sequences import DURATION, Flown, draw, simulated, smaller, wrong_by
from vins_mission_tf.geometry import Rotation
from vins_mission_tf.offline.simulation.sensors import BACKUP, CAMERA_IMU

LATENCY, BACK_WITHIN, HORIZON = 0.06, 2.0, 10.0  # s
# What the simulated odometry drifts by itself in a flight, and a step that is passed on.
DRIFT, HEALTHY_STEP = 0.25, 0.5  # m
# While no IMU measures it, an aircraft's velocity may change by this much in a second.
UNSEEN_SPEED = 12.0  # m/s/√s
# A runaway of this many times the bound is stopped within this long.
GROSS, QUICKLY = 4.0, 3.0
# A good IMU sees a slide of this speed begin.
SUDDEN = 0.9  # m/s
USUAL_BOUND = 0.5  # m/s²

WRONG, MOVED = ("runaway", "slide"), ("restart", "jump", "new body")
NO_POSE = ("outage", "freeze", "unsure", "late", "restart", "glitch", "hole in everything", "crash")
NO_IMU = ("hole in the IMUs", "hole in the link", "hole in everything", "crash")


class Verdict(NamedTuple):
    broken: list
    wrong: int
    """The runaways and slides that were drawn."""
    unseen: int
    """Those of them that lay below the stated bound, or that a hole explains."""


class Poses:
    """One output, against the truth in its frame."""

    def __init__(self, flown, name, yaw):
        sent = flown.sent.get(name, [])
        self.t = np.array([time - LATENCY for time, _ in sent])
        # A pose is sent on time, or not at all; its stamp may have stepped with a clock.
        truth = [Rotation.from_yaw(yaw).apply(flown.flight.position(t)) for t in self._on_grid()]
        self.p = np.array([sample.pose.p for _, sample in sent]).reshape(-1, 3)
        self.error = self.p - np.reshape(truth, (-1, 3))
        self.size = np.linalg.norm(self.error, axis=1)
        self.sigma = np.sqrt([sample.pose_covariance[0] for _, sample in sent])

    def _on_grid(self):
        return (np.floor(self.t * 10 + 0.01) / 10).tolist()

    def drift_rate(self):
        """Over each half second of unbroken poses, in m/s; NaN elsewhere."""
        rate, unbroken = np.full(len(self.t), np.nan), abs(self.t[5:] - self.t[:-5] - 0.5) < 0.02
        moved = np.linalg.norm(self.error[5:] - self.error[:-5], axis=1) / 0.5
        rate[5:] = np.where(unbroken, moved, np.nan)
        return rate

    def covers(self, start, end):
        times = [start, *self.t[(self.t > start) & (self.t < end)], end]
        return np.diff(times).max() < 0.45


class Judge:
    def __init__(self, sequence):
        self.sequence, self.faults, self.flown = sequence, sequence.faults, Flown(sequence)
        self.mission = Poses(self.flown, "odometry", -self.flown.flight.start_yaw)
        self.feed = Poses(self.flown, MAVROS_FEED, 0.0)
        self.has_backup = BACKUP in sequence.extras
        self.latches = [time for time, event in self.flown.events if event.kind == "latch"]
        self.unseen = []

    def of_kinds(self, *kinds):
        return [fault for fault in self.faults if fault.kind in kinds]

    def ends(self, fault):
        """A fault of the position lasts until the next restart."""
        later = [f.start for f in self.of_kinds("restart") if f.start >= fault.start]
        return min(later, default=DURATION)

    def speed(self, t):
        """Of all that is wrong with the odometry's velocity."""
        active = [f for f in self.of_kinds(*WRONG) if f.start <= t < self.ends(f)]
        rates = [
            np.multiply(f.way, wrong_by(f, t - f.start + 1e-3) - wrong_by(f, t - f.start))
            for f in active
        ]
        return float(np.linalg.norm(np.sum(rates, axis=0))) / 1e-3

    def blind_spans(self, kinds):
        """Merged, since one hole may run into the next."""
        spans = []
        for fault in self.of_kinds(*kinds):
            if fault.kind == "hole in the link" and self.camera_imu_works(fault):
                continue
            if spans and fault.start < spans[-1][1] + 1:
                spans[-1][1] = max(spans[-1][1], fault.end)
            else:
                spans.append([fault.start, fault.end])
        return spans

    def camera_imu_works(self, fault):
        dead = any(f.start < fault.end for f in self.of_kinds("camera's IMU dies"))
        return CAMERA_IMU in self.sequence.extras and not dead

    def stated(self, fault):
        """The largest bound in its direction, from just before it for as long as it could last."""
        flight = self.flown.flight
        up_W = simulated_up(self.sequence, flight)
        vertical = abs(np.dot(fault.way, up_W))
        bounds = [b for t, b in self.flown.bounds if fault.start - 1.5 < t < fault.start + HORIZON]
        if not bounds:
            # It was stopped, or fell silent, before a bound was ever stated.
            return USUAL_BOUND
        parts = math.sqrt(max(1 - vertical**2, 1e-9)), max(vertical, 1e-9)
        return max(
            min(limit.acceleration / part for limit, part in zip(b, parts, strict=True))
            for b in bounds
        )

    def deadline(self, fault):
        """When it must have been stopped, or None if nothing is promised."""
        runaway = fault.size if fault.kind == "runaway" else 2 * fault.size / HORIZON
        bound, others = self.stated(fault), [f for f in self.of_kinds(*WRONG) if f is not fault]
        shaken = self.sequence.slow_imu or self.of_kinds("vibration")
        # However little that adds within the horizon.
        sudden = fault.kind == "slide" and fault.size > SUDDEN and not shaken
        if (runaway <= bound and not sudden) or any(
            f.start < self.ends(fault) and fault.start < self.ends(f) for f in others
        ):
            return None
        allowed = QUICKLY if sudden or runaway > GROSS * bound else HORIZON
        deadline = fault.start + allowed
        for start, end in self.blind_spans((*NO_IMU, *NO_POSE, "jump", "new body")):
            if start < deadline and end > fault.start - 1:
                if fault.kind == "slide" and fault.size < UNSEEN_SPEED * math.sqrt(
                    end - start + 0.3
                ):
                    return None
                if fault.kind == "runaway" and runaway < GROSS * bound and end - start > QUICKLY:
                    # The coast cannot tell it from a bias, so the filter takes it for one.
                    return None
                deadline = end + HORIZON
        return deadline

    def bounded(self):
        """1. A fault above the stated bound is stopped, within the time that its holes explain."""
        rate = self.feed.drift_rate()
        for fault in self.of_kinds(*WRONG):
            if (deadline := self.deadline(fault)) is None:
                self.unseen.append(fault)
                continue
            for t, seen in zip(self.feed.t, rate, strict=True):
                # A backup that has taken over adds its own drift.
                seen -= sum(f.size * max(t - f.start, 0) for f in self.of_kinds("bad backup"))
                if deadline + 0.5 < t < self.ends(fault) and seen > max(self.speed(t) / 2, 0.35):
                    yield f"1: the {fault.kind} of {fault.start} s is still fed at {t:.1f} s"
                    break

    def right_until(self):
        """For how long the odometry has been right, in its first world."""
        moved = [f.start for f in self.of_kinds(*WRONG, *MOVED)]
        return min([*moved, *self.hidden_jumps(), *self.gusts_in_holes(), DURATION])

    def hidden_jumps(self):
        """A jump that falls into a silence is seen only as well as the coast knows the position."""
        return [
            jump.start
            for jump in self.of_kinds(*MOVED, "glitch")
            for other in self.of_kinds(*NO_POSE, *NO_IMU)
            if other is not jump and other.start - 0.5 < jump.end and jump.start < other.end + 0.5
        ]

    def gusts_in_holes(self):
        """No sensor can tell a wind that rises in a hole of the IMUs from a slide."""
        wind = self.flown.flight.wind
        return [
            start
            for start, end in self.blind_spans(NO_IMU)
            if max(math.dist(wind(start - 2), wind(t)) for t in np.arange(start, end + 5, 0.5))
            > 1.5
        ]

    def quiet_spans(self, start, end):
        """Within those times, all that lie long enough after a silence of the odometry."""
        for silent, back in (*self.blind_spans(NO_POSE), (end, end)):
            if min(silent, end) - start > 0.6:
                yield start, min(silent, end) - 0.2
            start = max(start, back + BACK_WITHIN)

    def latched_in_time(self):
        """A fault on the pad can keep it from latching, and nothing is latched in the air."""
        return (
            bool(self.latches) and self.latches[0] < self.faults[0].start if self.faults else True
        )

    def as_good_as_a_bridge(self):
        """2. A right odometry in its old world is back within 2 s, in its frame, as it is."""
        if not self.latched_in_time():
            return
        until, poses = self.right_until(), self.mission
        for start, end in self.quiet_spans(self.latches[0] + 0.2, until):
            if not poses.covers(start, end) and not self.may_have_restarted(end):
                yield f"2: the odometry is right from {start:.1f} s, and is withheld"
                return
        quiet = np.zeros(len(poses.t), bool)
        for start, end in self.quiet_spans(0.0, until):
            quiet |= (poses.t > start) & (poses.t < end)
        if len(self.latches) == 1 and not self.has_backup and (poses.size[quiet] > DRIFT).any():
            yield f"2: {poses.size[quiet].max():.2f} m is added to a right odometry"

    def may_have_restarted(self, before):
        """Whether the motion after a silence may have begun at the origin, as a restart's does.

        A restart shows within a second, but for the time in which nothing at all was heard.
        """
        flight = self.flown.flight
        for start, end in self.blind_spans(NO_POSE):
            holes = self.blind_spans(NO_IMU)
            unheard = max(
                (min(b, end) - start for a, b in holes if a < end and b > start), default=0
            )
            p, v = np.array(flight.position(end + 0.1)), np.array(flight.velocity(end + 0.1))
            back = np.clip(p @ v / max(v @ v, 1e-9), 0, 1 + unheard)
            if end < before and np.linalg.norm(p - back * v) < 0.7 + unheard**2:
                return True
        return False

    def invents_nothing(self):
        """3. A frame moves only for a step or a restart, by no more than its covariance owns."""
        causes = self.of_kinds(*MOVED, *WRONG, "glitch")
        for time, event in self.flown.events:
            caused = any(fault.start < time for fault in causes)
            if event.kind == "reset" and not (caused or self.may_have_restarted(time)):
                yield f"3: the frame is moved at {time:.1f} s with no cause"
        poses = self.mission
        right = poses.t < min(
            [f.start for f in self.of_kinds(*WRONG, "bad backup")] + self.latches[1:] + [DURATION]
        )
        right &= poses.t < min(self.hidden_jumps(), default=DURATION)
        excess = (poses.size - 4 * poses.sigma - DRIFT - HEALTHY_STEP)[right]
        if self.latched_in_time() and (excess > 0).any():
            yield f"3: a pose is {poses.size[right][excess.argmax()]:.2f} m off, unowned"

    def wrong_stays_wrong(self):
        """4. After an alarm, a fault that goes on is not followed again until a restart."""
        rate = self.feed.drift_rate()
        for time, event in self.flown.events:
            if event.kind != "runaway" or (speed := self.speed(time)) < 0.45 or self.has_backup:
                continue
            claimed = re.search(r"says that .* by (\S+) m/s", event.detail)
            if claimed and float(claimed[1]) > 2 * speed:
                # It was the wind that a witness saw, so that one may withdraw.
                continue
            until = min(
                self.ends(f) for f in self.of_kinds(*WRONG) if f.start <= time < self.ends(f)
            )
            for t, seen in zip(self.feed.t, rate, strict=True):
                if time + 1 < t < until and seen > 0.7 * speed and self.speed(t) >= 0.9 * speed:
                    yield f"4: stopped at {time:.1f} s, and followed again at {t:.1f} s"
                    return

    def feeds_again(self):
        """5. A right odometry is fed with no person. While M is lost, set-points are held."""
        wrong = self.of_kinds(*WRONG)
        right_from = max(
            [self.ends(f) for f in wrong] + [f.end for f in self.of_kinds(*MOVED)] + [0]
        )
        if self.latched_in_time():
            for start, end in self.quiet_spans(right_from + BACK_WITHIN + 0.2, DURATION):
                end = min([end, *self.gusts_in_holes()])
                if self.latches[0] + 1 < start < end and not self.feed.covers(start, end):
                    yield f"5: the odometry is right from {start:.1f} s, and is not fed"
                    break
        times, states = zip(*self.flown.states, strict=True)
        for time, goal in self.flown.sent.get(MAVROS_GOAL, []):
            index = np.searchsorted(times, time)
            lost = set(states[index - 1 : index + 1]) == {"lost"}
            fed = self.feed.p[self.feed.t < time + 0.3]
            # A hold is where the feed came back, or where the autopilot has the aircraft.
            places = [*fed, self.flown.flight.position(time)]
            if lost and min(math.dist(goal.pose.p, place) for place in places) > 1:
                yield f"5: a set-point is passed on at {time:.1f} s, while M is lost"
                break


def simulated_up(sequence, flight):
    """Up, in the odometry's first world."""
    _, data = simulated(sequence.flight, sequence.seed)
    R_WC = data["/odometry"][0][1].pose.R
    return (R_WC @ (flight.pose(0.0) @ flight.X_BC).R.inverse()).apply((0.0, 0.0, 1.0))


def judge(sequence):
    it = Judge(sequence)
    checks = (
        it.bounded,
        it.as_good_as_a_bridge,
        it.invents_nothing,
        it.wrong_stays_wrong,
        it.feeds_again,
    )
    broken = [text for check in checks for text in check()]
    return Verdict(broken, len(it.of_kinds(*WRONG)), len(it.unseen))


def shrink(sequence, broken):
    """A smaller sequence that breaks the same guarantee, and how it does."""
    for candidate in smaller(sequence):
        if same := [text for text in judge(candidate).broken if text[0] == broken[0]]:
            return shrink(candidate, same[0])
    return sequence, broken


def failure(seed):
    """None if the sequence of this seed holds all five."""
    sequence = draw(seed)
    broken = judge(sequence).broken
    return shrink(sequence, broken[0]) if broken else None

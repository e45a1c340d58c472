"""Marks the demonstrations in a recording, for `export`."""

from functools import partial

from ...ports import Output
from ...vr_samples import Episode
from ..chain import Service
from .events import Report, VrEvent


class Episodes:
    def __init__(self, report: Report) -> None:
        self.output = Output[Episode]("pico/episode", "std_msgs/msg/String")
        self.latest, self._report = Episode(0, "none"), report
        self.services: dict[str, Service] = {
            "pico/start_episode": self._start,
            "pico/keep_episode": partial(self._end, "kept"),
            "pico/discard_episode": partial(self._end, "discarded"),
        }

    def _start(self, now: int) -> tuple[bool, str]:
        if self.latest.state == "started":
            return False, f"refused: keep or discard episode {self.latest.number} first"
        return self._mark(now, Episode(self.latest.number + 1, "started"))

    def _end(self, state: str, now: int) -> tuple[bool, str]:
        if self.latest.state != "started":
            return False, "refused: no episode has been started"
        return self._mark(now, self.latest._replace(state=state))

    def spoil(self, now: int, reason: str) -> None:
        if self.latest.state == "started" and not self.latest.problem:
            self.latest = self.latest._replace(problem=reason)
            self._report(now, VrEvent.SPOILED, f"episode {self.latest.number}: {reason}")

    def _mark(self, now: int, episode: Episode) -> tuple[bool, str]:
        self.latest = episode
        self.output.send(episode)
        self._report(now, VrEvent.EPISODE, str(episode))
        return True, str(episode)

"""The newest transforms in TF. tf2 needs ROS, and a replay must run without it."""

from collections.abc import Collection

from ..geometry import Pose
from ..samples import SECOND
from ..vr_samples import TfLink, TfLinks, pose_of

MAX_AGE_NS = SECOND // 2  # robot_state_publisher sends at 20 Hz by default
MAX_FRAMES = 10_000  # bounds the memory if a publisher keeps inventing names


class TfError(Exception):
    """Why TF cannot give a pose, in words for the user."""


class TfTree:
    """`own_frames` are those that we publish. They must not prove that their parent exists."""

    def __init__(self, own_frames: Collection[str]) -> None:
        self._own_frames = own_frames
        self._links: dict[str, TfLink] = {}
        self._static: set[str] = set()
        self._frames: set[str] = set()

    @property
    def frames(self) -> Collection[str]:
        return self._frames

    def __contains__(self, frame: str) -> bool:
        return frame in self._frames

    def add(self, message: TfLinks, now: int) -> None:
        for link in message.links:
            if len(self._frames) < MAX_FRAMES and link.child not in self._own_frames:
                self._frames.update((link.parent, link.child))
            if link.child in self._frames:
                self._links[link.child] = link

    def add_static(self, message: TfLinks, now: int) -> None:
        self.add(message, now)
        self._static.update(link.child for link in message.links if link.child in self._links)

    def look_up(self, parent: str, child: str, now: int) -> Pose:
        """The pose of `child` in `parent`. Raises TfError."""
        above_parent, above_child = self._ancestors(parent), self._ancestors(child)
        common = next((frame for frame in above_child if frame in above_parent), None)
        if common is None:
            raise TfError(f"{parent} and {child} are not connected in TF")
        X_common_parent = self._compose(above_parent[: above_parent.index(common)], now)
        X_common_child = self._compose(above_child[: above_child.index(common)], now)
        return X_common_parent.inverse() @ X_common_child

    def nearest_above(self, frame: str, *candidates: str) -> str | None:
        return next((above for above in self._ancestors(frame) if above in candidates), None)

    def _ancestors(self, frame: str) -> list[str]:
        """The frame itself, its parent, and so on up to the root."""
        frames = [frame]
        while link := self._links.get(frames[-1]):
            if link.parent in frames:
                raise TfError(f"TF has a loop at {link.parent}")
            frames.append(link.parent)
        return frames

    def _compose(self, frames: list[str], now: int) -> Pose:
        """The pose of the first frame in the parent of the last."""
        X = Pose()
        for frame in frames:
            link = self._links[frame]
            if frame not in self._static and abs(now - link.stamp) > MAX_AGE_NS:
                raise TfError(f"the transform from {link.parent} to {frame} is out of date")
            X = pose_of(link.row) @ X
        return X

"""What the position chain leaves for the process that follows it after a crash."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...geometry import Pose, Rotation, Vector
from ...geometry.vector import vector
from .frames import FrameState, LocalFrame, MissionFrameInfo


class LastPose(NamedTuple):
    """The last pose that was trusted, and what it rested on."""

    X_OW: Pose
    X_OB: Pose
    v_O: Vector
    R_AB: Rotation | None
    position_variance: float
    heading_variance: float
    autopilot_agreed: bool


class Snapshot(NamedTuple):
    """`stamp` is the odometry's own. Without `last`, the frames cannot be carried on."""

    stamp: int
    maybe_flying: bool
    ever_armed: bool
    frames: FrameState
    last: LastPose | None
    X_PM: Pose
    """The loop closures' correction."""

    def to_json(self) -> dict[str, object]:
        frames = self.frames._asdict()
        frames |= {"mission": self.frames.mission._asdict(), "local": self.frames.local._asdict()}
        return self._asdict() | {"frames": frames, "last": self.last and self.last._asdict()}

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> "Snapshot":
        frames = _typed(saved["frames"])
        frames["mission"] = MissionFrameInfo(**_typed(frames["mission"]))
        frames["local"] = LocalFrame(**_typed(frames["local"]))
        fields = _typed(saved)
        fields["frames"] = FrameState(**frames)
        fields["last"] = saved["last"] and LastPose(**_typed(saved["last"]))
        return Snapshot(**fields)


def _typed(fields: Mapping[str, Any]) -> dict[str, Any]:
    """JSON has only lists. A name's first letter tells a pose, a rotation and a vector apart."""
    types = {
        "X_": lambda X: Pose(vector(X[0]), Rotation.from_xyzw(*X[1])),
        "R_": lambda R: Rotation.from_xyzw(*R),
        "p_": vector,
        "v_": vector,
    }
    return {
        name: types[name[:2]](value) if value and name[:2] in types else value
        for name, value in fields.items()
    }

"""What `check` answers."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from ...chains.verdict import Bound
from ...settings import Rig, Settings
from ...settings.calibration import Calibration
from .findings import Finding
from .link import ImuLink

T = TypeVar("T")


@dataclass(frozen=True)
class Measured(Generic[T]):
    """A value and its standard deviation; or, where the recording does not show it, `why_not`."""

    value: T | None = None
    sigma: T | float | None = None
    why_not: str = "fix the findings first"


@dataclass(frozen=True)
class Measurements:
    mount_rpy_deg: Measured[tuple[float, ...]] = Measured()
    mount_xyz: Measured[tuple[float, ...]] = Measured()
    scale: Measured[float] = Measured()
    time_offset_s: Measured[float] = Measured()
    smallest_runaway: Measured[float] = Measured()
    """In m/s². The monitor would let a gentler one pass."""
    autopilot_follows: Measured[bool] = Measured()
    bound: Bound | None = None
    latency_s: float | None = None
    imus: tuple[ImuLink, ...] = ()
    log: dict[str, Any] | None = None
    """The figures of an autopilot's log."""

    @staticmethod
    def none(why_not: str) -> "Measurements":
        nothing: Measured[Any] = Measured(why_not=why_not)
        return Measurements(nothing, nothing, nothing, nothing, nothing, nothing)


@dataclass
class Verdict:
    """It is a go if there are no findings. `settings` and `calibration` have the fixes applied."""

    settings: Settings
    calibration: Calibration
    notices: tuple[str, ...]
    """Parameters without effect, and faults that the nodes saw. These alone are not a no-go."""
    findings: list[Finding] = field(default_factory=list)
    measured: Measurements = field(default_factory=Measurements)

    def add(self, *findings: Finding | None) -> None:
        for finding in filter(None, findings):
            self.findings.append(finding)
            self.settings = self.settings.changed(finding.changes or {})

    def note(self, *notices: str) -> None:
        self.notices += tuple(filter(None, notices))

    @property
    def rig(self) -> Rig:
        return Rig.from_settings(self.settings, self.calibration)

    @property
    def unfixed(self) -> list[Finding]:
        """The findings that no parameter can fix."""
        return [finding for finding in self.findings if finding.changes is None]

"""Compares the pose with the autopilot's attitude.

A difference only warns. An autopilot that fuses our pose is no independent check of it.
"""

import math

from ...geometry import Rotation
from ...geometry.rotation import wrap

# Differences that no healthy pair of estimators shows.
MAX_TILT, MAX_HEADING = math.radians(10), math.radians(15)
# A larger change between two comparisons is the autopilot resetting its heading, often to ours.
HEADING_JUMP = math.radians(12)


class AttitudeWatch:
    def __init__(self) -> None:
        self.warning = ""
        self._yaw_MA: float | None = None
        self._tilt = self._drift = 0.0

    def degrees(self) -> dict[str, float]:
        if self._yaw_MA is None:
            return {}
        return {"tilt": math.degrees(self._tilt), "heading": math.degrees(self._drift)}

    def compare(self, R_MB: Rotation, R_AB: Rotation) -> None:
        R_MA = R_MB @ R_AB.inverse()
        yaw_MA = R_MA.turn_about_z()
        step = 0.0 if self._yaw_MA is None else wrap(yaw_MA - self._yaw_MA)
        self._yaw_MA, self._tilt = yaw_MA, R_MA.tilt()
        self._drift = 0.0 if abs(step) > HEADING_JUMP else self._drift + step
        # Once raised, a warning stands until the cause has clearly gone.
        margin = 0.7 if self.warning else 1.0
        if self._tilt > margin * MAX_TILT:
            self.warning = f"the autopilot's tilt is {math.degrees(self._tilt):.0f}° from VINS's"
        elif abs(self._drift) > margin * MAX_HEADING:
            drift = abs(math.degrees(self._drift))
            self.warning = f"the autopilot's heading has drifted {drift:.0f}° from VINS's"
        else:
            self.warning = ""

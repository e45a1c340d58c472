"""The worlds in which held poses may lie: the same one, an earlier one, a new one or a new body."""

import math
from collections.abc import Sequence
from enum import IntEnum

from ...settings.odometry import OdometrySpec
from .fit import Fit
from .model import GATE, KNOWN_VELOCITY, MAX_ANGLE_STEP, MAX_BRIDGE_ERROR, MAX_DRIFT
from .world import World


class Break(IntEnum):
    """The strongest evidence for a new world since the poses that were followed."""

    NONE = 0
    GAP = 1
    STEP = 2
    RESTART = 3


# The more reason there is to expect a new world, the better a known one must fit. These are
# shares of a healthy step; after a mere gap, the gate decides.
_TOLERANCES = {Break.STEP: 1 / 2, Break.RESTART: 1 / 16}


def explanations(
    fit: Fit, worlds: Sequence[World], broken: Break, spec: OdometrySpec
) -> list[World]:
    """The likeliest first. `worlds` are the present one, which is preferred, and its rivals."""
    present, *rivals = worlds
    misfit, tolerance = fit.misfit(present), _TOLERANCES.get(broken)
    placed, upright = fit.matches(misfit, tolerance) if tolerance else fit.passes(misfit)
    if placed and upright:
        return [present]
    if broken is not Break.RESTART and (back := [w for w in rivals if _is_back(fit, w, present)]):
        return back[:1]
    if broken is Break.NONE:
        return []
    new = [] if spec.fixed_world else [_joined(fit, present, spec, turned=not upright)]
    if upright or broken is Break.RESTART:
        return new
    # A turn of the world shows in the velocity. Until it does, positions stay as they are.
    unclear = math.hypot(*fit.sigmas.velocity) + KNOWN_VELOCITY / 2
    candidates = _new_bodies(fit, present, spec) + new
    return sorted(candidates, key=lambda w: max(math.hypot(*fit.misfit(w).velocity), unclear))


def _joined(fit: Fit, world: World, spec: OdometrySpec, turned: bool) -> World:
    """A new world on the coast. If that is too vague to carry M, it has a new anchor."""
    position = float((fit.sigmas.position**2).mean())
    heading = float(fit.sigmas.attitude[2] ** 2 * turned)
    new = fit.joined(world, spec.level, turned)
    if position > MAX_BRIDGE_ERROR**2 or heading > (2 * MAX_ANGLE_STEP) ** 2:
        return new.adrift(fit.last.stamp)
    return new._replace(
        position_variance=world.position_variance + position,
        heading_variance=world.heading_variance + heading,
    )


def restarted(fit: Fit, world: World, unheard_s: float) -> bool:
    """Whether the motion starts from W's origin, and the old world explains it no better."""
    if (miss := fit.miss_of_origin(unheard_s)) == math.inf:
        return False
    if miss < MAX_DRIFT and not unheard_s:
        return True
    misfit = fit.misfit(world)
    turned = miss < 3 * MAX_DRIFT and not fit.matches(misfit, 1)[1]
    return turned or math.hypot(*fit.unexplained(misfit)) > MAX_DRIFT + miss


def _is_back(fit: Fit, rival: World, present: World) -> bool:
    """The joins since that world have put their own error into the coast."""
    misfit = fit.misfit(rival)
    added = math.sqrt(max(present.position_variance - rival.position_variance, 0.0))
    kept = max(1 - GATE * added / (math.hypot(*misfit.position) or 1), 0.0)
    return all(fit.matches(misfit._replace(position=misfit.position * kept), 1 / 2))


def _new_bodies(fit: Fit, world: World, spec: OdometrySpec) -> list[World]:
    """Those whose position goes on."""
    bodies = world.refitted(fit.first.X_WS, fit.first.expected[fit.judge].R)
    if spec.fixed_world:
        return [body for body in bodies if fit.passes(fit.misfit(body))[0]]
    return [body for body in bodies if fit.matches(fit.misfit(body), 1 / 2)[0]]

"""The worlds in which held poses may lie: the same one, an earlier one, a new one or a new body."""

import math
from collections.abc import Sequence
from enum import IntEnum

from ...settings.odometry import OdometrySpec
from .fit import Fit, Misfit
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
    if turned := [rival for rival in rivals if _explains_velocity(fit, rival, misfit)]:
        return turned[:1]
    if placed and upright:
        return [present]
    if broken is not Break.RESTART and (back := [w for w in rivals if _is_back(fit, w, present)]):
        return back[:1]
    if broken is Break.NONE:
        return []
    # A restart forgets a reset of the attitude too.
    forgets = broken is Break.RESTART and not upright
    old = present._replace(X_SB=spec.X_SB, R_WW=None) if forgets else present
    new = [] if spec.fixed_world else [_joined(fit, old, spec, not upright)]
    if upright:
        return new
    sure, unsure = _new_bodies(fit, present, spec)
    # A turn of the world shows in the velocity. Until it does, positions stay as they are.
    unclear = math.hypot(*fit.sigmas.velocity) + KNOWN_VELOCITY / 2

    def rank(world: World) -> tuple[bool, float]:
        own = fit.misfit(world)
        return not fit.passes(own)[1], max(math.hypot(*own.velocity), unclear)

    return sorted((new + sure if broken is Break.RESTART else sure + new) + unsure, key=rank)


def _joined(fit: Fit, world: World, spec: OdometrySpec, turned: bool) -> World:
    """A new world on the coast. If that is too vague to carry M, it has a new anchor."""
    position = float((fit.sigmas.position**2).mean())
    heading = float(fit.sigmas.attitude[2] ** 2 * turned)
    new = fit.joined(world, spec.level, turned)
    if fit.vague or heading > (2 * MAX_ANGLE_STEP) ** 2:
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


def _explains_velocity(fit: Fit, rival: World, misfit: Misfit) -> bool:
    """Whether motion has shown that a turn was the world's and not the body's, or the reverse."""
    own, size = fit.misfit(rival), math.hypot(*misfit.velocity)
    shown = size > math.hypot(*fit.velocity_limits()) / 2 and math.hypot(*own.velocity) < size / 2
    return shown and all(fit.passes(own)) and not fit.vague


def _is_back(fit: Fit, rival: World, present: World) -> bool:
    """The joins since that world have put their own error into the coast."""
    misfit = fit.misfit(rival)
    added = math.sqrt(max(present.position_variance - rival.position_variance, 0.0))
    # With more allowed, any jump might land near that world by chance.
    allowed = min(GATE * added, MAX_BRIDGE_ERROR)
    kept = max(1 - allowed / (math.hypot(*misfit.position) or 1), 0.0)
    return all(fit.matches(misfit._replace(position=misfit.position * kept), 1 / 2))


def _new_bodies(fit: Fit, world: World, spec: OdometrySpec) -> tuple[list[World], list[World]]:
    """Those whose position goes on, and those of which a vague coast cannot tell."""
    bodies = world.refitted(fit.first.X_WS, fit.first.expected[fit.judge].R)
    bodies = [body for body in bodies if fit.passes(fit.misfit(body))[0]]
    sure = [body for body in bodies if spec.fixed_world or fit.matches(fit.misfit(body), 1 / 2)[0]]
    return sure, [body.adrift(fit.last.stamp) for body in bodies if fit.vague and body not in sure]

"""Improving voices one move at a time, by glimpses: simulated annealing."""

import math

import numpy as np
from numpy.typing import NDArray

from evo.jit import helper, kernel
from evo.synths.dx7.control import FIXED, Values
from evo.synths.dx7.glimpse import Workspace, colour, look
from evo.synths.dx7.mending import Rules, mend
from evo.synths.dx7.moves import Palette, copy, move, pick
from evo.synths.dx7.voice import OPERATOR_STARTS

ANOTHER_STEP, ANOTHER_LEAP = 0.3, 0.5  # the chance of one more move, in a climb and in a brood
BENEFIT_OF_DOUBT = 0.015  # by how much worse than its parent a child may look at first, and still be seen further
FIXED_TOLL = 0.015  # the share of its error that a pitched voice must save, to keep an operator off the keyboard
STEP = 1024  # samples in a frame of the glimpse that counts as one step

CLIMB = np.dtype(
    [
        *((name, np.int64) for name in ("seed", "steps", "first_view", "last_view")),
        ("heat", np.float64),  # the share by which a child may typically be worse, and still be taken
        ("cost", np.float64),  # of the best voice, afterwards
    ]
)


@kernel
def _breed(child: Values, parent: Values, mates: Values, palette: Palette, rules: Rules, moves: int) -> bool:
    """Whether the child differs from its parent."""
    copy(parent, 0, child, 0, len(parent))
    for _ in range(moves):
        move(child, parent, mates[pick(len(mates))], palette)
        mend(child, rules)
    changes = 0
    for index in range(len(child)):
        changes += child[index] != parent[index]
    return changes > 0


@helper
def _some_moves(another: float) -> int:
    return 1 + int(math.log(1 - np.random.random()) / math.log(another))


@helper
def _toll(patch: Values, rules: Rules) -> float:
    fixed = 0
    for start in OPERATOR_STARTS:
        fixed += patch[start + FIXED]
    return 1 + FIXED_TOLL * fixed * rules.chorus


@kernel
def climb(
    patches: Values,
    climbs: NDArray[np.void],
    mates: Values,
    palette: Palette,
    rules: Rules,
    views: NDArray[np.void],
    work: Workspace,
) -> None:
    """Each patch is replaced by the best voice that its steps find."""
    child, parent = np.empty(patches.shape[1], np.int64), np.empty(patches.shape[1], np.int64)
    parents_costs, costs = np.empty(len(views)), np.empty(len(views))  # as far as each view
    for index in range(len(patches)):
        best, plan = patches[index], climbs[index]
        np.random.seed(plan["seed"])
        mend(best, rules)
        copy(best, 0, parent, 0, len(best))
        first, last = plan["first_view"], plan["last_view"]
        plan["cost"], spent = math.inf, 0
        while spent < plan["steps"] * STEP:
            begun = spent > 0
            spent += STEP // 16  # so that it ends even if all is locked
            if not _breed(child, parent, mates, palette, rules, _some_moves(ANOTHER_STEP) * begun) and begun:
                continue
            allowed, cost = 1 - plan["heat"] * math.log(1 - np.random.random()), 0.0
            for seen in range(first, last + 1):
                costs[seen] = cost = cost + look(child, views[seen], work) * _toll(child, rules)
                spent += views[seen]["size"]
                doubt = BENEFIT_OF_DOUBT * (1 / (seen + 1 - first) - 1 / (last + 1 - first))
                if begun and cost > parents_costs[seen] * (allowed + doubt):
                    break
            else:
                parent, child, parents_costs, costs = child, parent, costs, parents_costs
                if cost <= plan["cost"]:
                    plan["cost"] = cost
                    copy(parent, 0, best, 0, len(best))


@kernel
def brood(
    families: Values,
    guesses: NDArray[np.float64],
    seeds: Values,
    mates: Values,
    palette: Palette,
    rules: Rules,
    views: NDArray[np.void],
    work: Workspace,
) -> None:
    """Each family's first patch breeds the rest. `guesses` gets everyone's error and `colour`, by the first view."""
    for index in range(len(families)):
        family = families[index]
        np.random.seed(seeds[index])
        for place in range(len(family)):
            for _ in range(8 if place else 0):
                if _breed(family[place], family[0], mates, palette, rules, _some_moves(ANOTHER_LEAP)):
                    break
            guesses[index, place, 0] = look(family[place], views[0], work)
            guesses[index, place, 1], guesses[index, place, 2] = colour(views[0], work)

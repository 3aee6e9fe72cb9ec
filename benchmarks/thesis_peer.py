"""The thesis's job from stock parts: deap.gp and Counter. It uses nothing of Ecotone's.

A melody is a list of (onset, length, pitch), with pitches counted from the tonic.
"""

import math
import operator
import random
import statistics
from collections import Counter
from itertools import accumulate, pairwise

from deap import algorithms, base, creator, gp, tools

ELITES, TOLERANCE = 10, 0.25

creator.create("MelodyFitness", base.Fitness, weights=(1,))
creator.create("MelodyTree", gp.PrimitiveTree, fitness=creator.MelodyFitness)


def intervals(melody):
    return [later[2] - earlier[2] for earlier, later in pairwise(melody)]


def rhythms(melody):
    return [later[0] - earlier[0] for earlier, later in pairwise(melody)] + [melody[-1][1]]


def ratios(melody):
    return [later / earlier for earlier, later in pairwise(rhythms(melody))]


def triples(values):
    return zip(values, values[1:], values[2:], strict=False)


def distances(melody, modulus):
    latest = {}
    for onset, _, pitch in melody:
        if pitch % modulus in latest:
            yield onset - latest[pitch % modulus]
        latest[pitch % modulus] = onset


EVENTS = {
    "pitch": lambda melody: [pitch for _, _, pitch in melody],
    "chromatic-tone": lambda melody: [pitch % 12 for _, _, pitch in melody],
    "duration": lambda melody: [length for _, length, _ in melody],
    "pitch-duration": lambda melody: [(pitch, length) for _, length, pitch in melody],
    "chromatic-tone-duration": lambda melody: [(pitch % 12, length) for _, length, pitch in melody],
    "pitch-distance": lambda melody: distances(melody, 128),
    "chromatic-tone-distance": lambda melody: distances(melody, 12),
    "melodic-interval": intervals,
    "melodic-bigram": lambda melody: pairwise(intervals(melody)),
    "melodic-trigram": lambda melody: triples(intervals(melody)),
    "rhythm": rhythms,
    "rhythmic-interval": ratios,
    "rhythmic-bigram": lambda melody: pairwise(ratios(melody)),
    "rhythmic-trigram": lambda melody: triples(ratios(melody)),
}


def slope(counts):
    if len(counts) < 2:
        return 0
    heights = [math.log(count) for count in sorted(counts.values(), reverse=True)]
    ranks = [math.log(rank) for rank in range(1, len(counts) + 1)]
    total = sum(ranks)
    covariance = sum(map(operator.mul, ranks, heights)) - total * sum(heights) / len(counts)
    return covariance / (sum(map(operator.mul, ranks, ranks)) - total * total / len(counts))


def zipf_fitness(slopes):
    """From a target slope for each metric."""
    return lambda melody: statistics.fmean(
        math.exp(-0.5 * ((slope(Counter(EVENTS[metric](melody))) - wanted) / TOLERANCE) ** 2)
        for metric, wanted in slopes.items()
    )


def distribution_fitness(melodies, metrics):
    pools = {metric: Counter(event for melody in melodies for event in EVENTS[metric](melody)) for metric in metrics}
    norms = {metric: math.hypot(*pool.values()) for metric, pool in pools.items()}

    def cosine(metric, melody):
        counts, pool = Counter(EVENTS[metric](melody)), pools[metric]
        product = sum(count * pool.get(event, 0) for event, count in counts.items())
        return product / (norms[metric] * math.hypot(*counts.values()) or 1)

    return lambda melody: statistics.fmean(cosine(metric, melody) for metric in metrics)


def melody_of(tree):
    """The leaves are already in order, so this spares the peer the cost of gp.compile."""
    pitches, lengths = zip(*(node.value for node in tree if not node.arity), strict=True)
    return list(zip(accumulate(lengths, initial=0), lengths, pitches, strict=False))


def clone(tree):
    """Nodes never change, so this spares the peer the cost of deepcopy."""
    return creator.MelodyTree(tree)


def nodes(tree):
    """The index, depth and height of each."""
    depths, heights, stack = [], [], [0]
    for node in tree:
        depths.append(stack.pop())
        if node.arity:
            stack += [depths[-1] + 1] * 2
    for node in reversed(tree):
        stack.append(1 + max(stack.pop(), stack.pop()) if node.arity else 0)
        heights.append(stack[-1])
    return list(zip(range(len(tree)), depths, reversed(heights), strict=True))


def pick(choices):
    function = random.random() < 0.9
    return random.choice([node for node in choices if (node[2] > 0) == function] or choices)


def search(fitness, pitches, lengths, *, depth, branching, size, generations):
    """Every child is scored, as in Ecotone. Returns the best fitness, and the mean length of the melodies scored."""
    primitives = gp.PrimitiveSet("melody", 0)
    primitives.addPrimitive(operator.add, 2)
    for pitch in pitches:
        for length in lengths:
            primitives.addTerminal((pitch, length), name=f"note{len(primitives.mapping)}")
    for terminal in primitives.terminals[object]:
        terminal.value = primitives.context[terminal.name]

    def grow(height):
        return gp.generate(primitives, height, height, lambda _, level: level == height or random.random() >= branching)

    def mate(mother, father):
        """DEAP's own, under gp.staticLimit, would shorten the melodies, and so make the job a lighter one."""
        given, level, height = pick(nodes(mother))
        taken, _, _ = pick([node for node in nodes(father) if node[1] + height <= depth >= level + node[2]])
        hers, his = mother.searchSubtree(given), father.searchSubtree(taken)
        mother[hers], father[his] = father[his], mother[hers]
        return mother, father

    def mutate(tree):
        index, level, _ = pick(nodes(tree))
        tree[tree.searchSubtree(index)] = grow(depth - level)
        return (tree,)

    operators = base.Toolbox()
    operators.register("clone", clone)
    operators.register("mate", mate)
    operators.register("mutate", mutate)

    population, notes = [], 0
    for _ in range(generations):
        if population:
            children = algorithms.varAnd(tools.selTournament(population, size, 2), operators, cxpb=0.9, mutpb=0.1)
        else:
            children = [creator.MelodyTree(grow(depth)) for _ in range(size)]
        for child in children:
            melody = melody_of(child)
            child.fitness.values = (fitness(melody),)
            notes += len(melody)
        population = tools.selBest(population[:ELITES] + children, size)
    return population[0].fitness.values[0], notes / (size * generations)

"""Episodes: a few examples of a few classes, and queries from other patients."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from uqcore.records import InputError

QUERIES = 15
"""For each class."""
_TRIES = 200


@dataclass(frozen=True)
class Episodes:
    classes: np.ndarray
    """(episodes, ways)."""
    support: np.ndarray
    """(episodes, ways, shots) rows."""
    query: np.ndarray
    """(episodes, ways, queries) rows."""
    strangers: np.ndarray
    """(episodes, queries) rows of one more class, which has no examples; (episodes, 0) if there is no class left."""


def eligible(label: np.ndarray, group: np.ndarray, shots: int) -> np.ndarray:
    """The classes that have that many rows even without their smallest group."""
    found = []
    for each in np.unique(label):
        sizes = np.unique(group[label == each], return_counts=True)[1]
        found += [each] * bool(sizes.sum() - sizes.min() >= shots)
    return np.array(found, int)


def draw(
    label: np.ndarray,
    group: np.ndarray,
    ways: int,
    shots: int,
    counts: list[int],
    rng: np.random.Generator,
    queries: int = QUERIES,
) -> Iterator[Episodes]:
    """A batch for each count. Each batch divides the groups anew into those that give examples and those queried."""
    classes = eligible(label, group, shots)
    if len(classes) < 2:
        raise InputError(
            f"Fewer than two classes have {shots} examples and a further patient to ask about. Lower the shots."
        )
    rows, ways = [np.flatnonzero(label == each) for each in classes], min(ways, len(classes))
    for count in counts:
        gives = _divide([group[each] for each in rows], group.max() + 1, shots, rng)[group]
        examples, asked = np.empty((count, len(rows), shots), int), np.empty((count, len(rows), queries), int)
        for position, each in enumerate(rows):
            giving, rest = each[gives[each]], each[~gives[each]]
            examples[:, position] = giving[np.argpartition(rng.random((count, len(giving))), shots - 1)[:, :shots]]
            asked[:, position] = rest[rng.integers(len(rest), size=(count, queries))]
        order = rng.random((count, len(rows))).argsort(1)[..., None]
        examples, asked = np.take_along_axis(examples, order, 1), np.take_along_axis(asked, order, 1)
        strangers = asked[:, ways : ways + 1].reshape(count, -1)
        yield Episodes(classes[order[:, :ways, 0]], examples[:, :ways], asked[:, :ways], strangers)


def _divide(groups: list[np.ndarray], count: int, shots: int, rng: np.random.Generator) -> np.ndarray:
    """Which groups give examples: half, but as many more as a small class needs. A patient may hold several classes."""
    gives = rng.random(count) < 0.5
    for _ in range(_TRIES):
        short = [own for own in groups if not shots <= gives[own].sum() < len(own)]
        if not short:
            return gives
        for own in short:
            distinct, sizes = np.unique(own, return_counts=True)
            order = rng.permutation(len(distinct))
            spared = order[sizes.sum() - sizes[order] >= shots][0]
            order = order[order != spared]
            gives[distinct] = False
            gives[distinct[order[: np.searchsorted(sizes[order].cumsum(), shots) + 1]]] = True
    raise InputError(f"The patients cannot be divided so that each class has {shots} examples. Lower the shots.")

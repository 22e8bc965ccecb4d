"""Every distinct order of a design, where there are few."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations, product
from math import lgamma

import numpy as np

from modalink.arrays import Floats, Integers
from modalink.inference.exchange import Exchange


def row_labels(design: Floats) -> Integers:
    """One label for each subject of `design` (columns, n), shared by those with equal rows."""
    # Generic weights map unequal rows to unequal numbers.
    key = np.sin(np.arange(1, len(design) + 1) ** 1.5) @ design
    ranked = np.argsort(key, kind="stable")
    labels = np.zeros(len(key), dtype=np.intp)
    labels[ranked[1:]] = np.cumsum(np.diff(key[ranked]) > 1e-12 * np.ptp(key))
    return labels


def count_orders(labels: Integers, exchange: Exchange) -> float:
    """How many distinct arrangements of `labels` the exchange allows, up to 1e15."""
    if exchange.is_free:
        total = _log_arrangements(np.bincount(labels).tolist())
    else:
        total = 0.0
        for families in _classes(labels, exchange):
            patterns = [tuple(labels[members]) for members in families]
            for items in [patterns, *patterns]:
                total += _log_arrangements(list(Counter(items).values()))
    return float(np.rint(np.exp(min(total, np.log(1e15)))))


def all_orders(labels: Integers, exchange: Exchange) -> Integers:
    """One order (orders, n) for each distinct arrangement of `labels`, the identity first."""
    orders = np.arange(exchange.n)[None]
    for families in _classes(labels, exchange):
        within = [
            [members[moved] for moved in _arrangements(labels[members].tolist())]
            for members in families
        ]
        choices = np.array(
            [
                np.concatenate(sources)
                for moved in _arrangements([tuple(labels[members]) for members in families])
                for sources in product(*(within[family] for family in moved))
            ]
        )
        repeats = len(orders)
        orders = np.repeat(orders, len(choices), axis=0)
        orders[:, np.concatenate(families)] = np.tile(choices, (repeats, 1))
    observed = (labels[orders] == labels).all(axis=1).argmax()
    orders[observed] = orders[0]
    orders[0] = np.arange(exchange.n)
    return orders


def _classes(labels: Integers, exchange: Exchange) -> list[list[Integers]]:
    """For each class its families, with their members sorted by label."""
    ranked = np.lexsort((labels, exchange.family))
    families = np.split(ranked, np.cumsum(np.bincount(exchange.family))[:-1])
    classes: list[list[Integers]] = [[] for _ in range(exchange.family_class[-1] + 1)]
    for members, index in zip(families, exchange.family_class, strict=True):
        classes[index].append(members)
    return classes


def _log_arrangements(counts: Sequence[int]) -> float:
    return lgamma(sum(counts) + 1) - sum(lgamma(count + 1) for count in counts)


def _arrangements(items: Sequence[Hashable]) -> Iterator[list[int]]:
    """Indices that put `items` in each of their distinct orders."""
    groups: dict[Hashable, list[int]] = {}
    for index, item in enumerate(items):
        groups.setdefault(item, []).append(index)

    def place(remaining: list[list[int]]) -> Iterator[list[int]]:
        if len(remaining) == 1:
            yield remaining[0]
            return
        for rest in place(remaining[1:]):
            for slots in combinations(range(len(rest) + len(remaining[0])), len(remaining[0])):
                order = list(rest)
                for slot, index in zip(slots, remaining[0], strict=True):
                    order.insert(slot, index)
                yield order

    return place(sorted(groups.values(), key=len))

"""Subject orders for the null distribution. Order 0 is always the identity."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from modalink.arrays import Floats, Integers
from modalink.inference.enumeration import all_orders, count_orders, row_labels
from modalink.inference.exchange import Exchange


class Orders(Protocol):
    def __len__(self) -> int: ...

    def block(self, start: int, stop: int) -> Integers:
        """Orders start … stop - 1, as (orders, n)."""


@dataclass(frozen=True)
class ListedOrders:
    """Orders held in memory."""

    table: Integers

    def __len__(self) -> int:
        return len(self.table)

    def block(self, start: int, stop: int) -> Integers:
        return self.table[start:stop]


@dataclass(frozen=True)
class RandomOrders:
    """Uniform random orders. Each depends on the seed and its own number, not on its block."""

    exchange: Exchange
    shuffles: int
    seed: int | tuple[int, ...]

    def __len__(self) -> int:
        return self.shuffles + 1

    def block(self, start: int, stop: int) -> Integers:
        exchange = self.exchange
        families = len(exchange.family_class)
        width = families + exchange.n * exchange.has_families
        stream = np.random.PCG64(self.seed).advance(start * width)
        keys = stream.random_raw((stop - start, width))
        orders = _shuffle_within(keys[:, :families], exchange.family_class)
        if not exchange.is_free:
            layout = exchange.layout
            if exchange.has_families:
                destination = np.argsort(orders, axis=1)[:, exchange.family]
                orders = _shuffle_within(keys[:, families:], destination)
            else:
                orders = layout[orders]
            orders = orders.take(np.argsort(layout), axis=1)
        if start == 0:
            orders[0] = np.arange(exchange.n)
        return orders

    def listed(self) -> ListedOrders:
        """The same orders, drawn once for use on many data sets."""
        return ListedOrders(self.block(0, len(self)))


def choose_orders(design: Floats, exchange: Exchange, shuffles: int, seed: int) -> Orders:
    """All distinct orders of `design` (columns, n) if that is no more work, else random ones."""
    labels = row_labels(design)
    if count_orders(labels, exchange) <= shuffles + 1:
        return ListedOrders(all_orders(labels, exchange))
    return RandomOrders(exchange, shuffles, seed)


def _shuffle_within(keys: Integers, groups: Integers) -> Integers:
    """Items sorted by group, then by random key. Overwrites the 64-bit `keys`.

    Packing group, key and item into one word turns this into a plain vectorised sort,
    several times faster than argsort or Fisher-Yates.
    """
    items = keys.shape[1]
    item_mask = np.uint64(2 ** items.bit_length() - 1)
    group_bits = int(groups.max()).bit_length()
    keys &= np.uint64(2 ** (64 - group_bits) - 1) & ~item_mask
    keys |= np.arange(items, dtype=np.uint64)
    if group_bits:
        keys |= groups.astype(np.uint64) << np.uint64(64 - group_bits)
    keys.sort(axis=1)
    keys &= item_mask
    return keys.view(np.int64)

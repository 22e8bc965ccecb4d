"""Subject orders for the null distribution. Order 0 is always the identity."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from modalink.arrays import Floats, Integers
from modalink.inference.enumeration import all_orders, count_orders, row_labels
from modalink.inference.exchange import Exchange

_SHORT_WORD_ITEMS = 1024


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
        width = (families + exchange.n * exchange.has_families + 1) // 2
        stream = np.random.PCG64(self.seed).advance(start * width)
        keys = stream.random_raw((stop - start, width)).view(np.uint32)
        orders = _shuffle_within(keys[:, :families], exchange.family_class)
        if not exchange.is_free:
            layout = exchange.layout
            if exchange.has_families:
                destination = np.argsort(orders, axis=1)[:, exchange.family]
                orders = _shuffle_within(keys[:, -exchange.n :], destination)
            else:
                orders = layout[orders]
            orders = orders.take(np.argsort(layout), axis=1)
        if start == 0:
            orders[0] = np.arange(exchange.n)
        return orders

    def listed(self) -> ListedOrders:
        """The same orders, drawn once for use on many data sets."""
        return ListedOrders(self.block(0, len(self)))


def orders_at(orders: Orders, positions: Integers) -> Integers:
    return np.concatenate([orders.block(at, at + 1) for at in positions.tolist()])


def choose_orders(design: Floats, exchange: Exchange, shuffles: int, seed: int) -> Orders:
    """All distinct orders of `design` (columns, n) if that is no more work, else random ones."""
    labels = row_labels(design)
    if count_orders(labels, exchange) <= shuffles + 1:
        return ListedOrders(all_orders(labels, exchange))
    return RandomOrders(exchange, shuffles, seed)


def _shuffle_within(keys: Integers, groups: Integers) -> Integers:
    """Each row's items, sorted by group and then by their random 32-bit `keys`.

    Packing group, key and item into one word makes this a plain vectorised sort, several times
    faster than argsort or Fisher-Yates. Few items fit a shorter word, at the cost of the keys'
    last bits; the rare rows where those would have mattered are sorted again.
    """
    items = keys.shape[1]
    if items > _SHORT_WORD_ITEMS or groups.any():
        return _sorted_in_long_words(keys, groups)
    item_mask = np.uint32(2 ** (items - 1).bit_length() - 1)
    words = keys & ~item_mask
    words |= np.arange(items, dtype=np.uint32)
    words.sort(axis=1)
    tied = (words[:, 1:] ^ words[:, :-1]).min(axis=1, initial=2**31) <= item_mask
    words &= item_mask
    orders = words.astype(np.intp)
    if tied.any():
        orders[tied] = _sorted_in_long_words(keys[tied], groups)
    return orders


def _sorted_in_long_words(keys: Integers, groups: Integers) -> Integers:
    items = keys.shape[1]
    item_bits, group_bits = (items - 1).bit_length(), int(groups.max()).bit_length()
    words = keys.astype(np.uint64)
    if group_bits + item_bits > 32:
        words >>= np.uint64(group_bits + item_bits - 32)
    words <<= np.uint64(item_bits)
    words |= np.arange(items, dtype=np.uint64)
    if group_bits:
        words |= groups.astype(np.uint64) << np.uint64(64 - group_bits)
    words.sort(axis=1)
    words &= np.uint64(2**item_bits - 1)
    return words.view(np.int64)

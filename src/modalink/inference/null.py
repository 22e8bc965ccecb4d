"""One statistic's values under every order, and exact comparisons among them."""

from typing import Protocol

import numpy as np

from modalink.arrays import Floats, Integers, Mask
from modalink.inference.basis import Basis, Shuffler
from modalink.inference.orders import Orders, orders_at

_TIE = 1e-9
_SETTLED_TOGETHER = 512


class Statistic(Protocol):
    bias: Floats | float  # of the observed value, where no shuffle has it; for each data set

    def __call__(self, basis: Basis, *, exact: bool) -> tuple[Floats, Floats]:
        """Values (sets, orders), large if extreme, and a bound on their float32 error."""


class Null:
    """Values (sets, orders) with error bounds; column 0 is the observed value, less its bias.

    Any comparison that the bounds leave open is settled in float64, so no count depends on
    float32. Values equal up to float64 rounding are ties.
    """

    def __init__(
        self, statistic: Statistic, shuffler: Shuffler, orders: Orders, *, is_observed: bool = True
    ) -> None:
        """`is_observed` is false where order 0 is only a level to compare the others with."""
        self.statistic, self.shuffler, self.orders = statistic, shuffler, orders
        sets = len(shuffler.design)
        self.bias = np.zeros(sets) + is_observed * statistic.bias
        self.values, self.errors = np.zeros((2, sets, len(orders)))
        self.filled = np.zeros(sets, dtype=np.intp)  # fewer than all after an early stop
        self.surely_larger = np.zeros(sets, dtype=np.intp)
        self.varies = np.zeros(sets, dtype=bool)

    def extend(self, basis: Basis, start: int) -> None:
        """Evaluate the orders from `start` on, for the data sets of `basis`."""
        values, errors = self.statistic(basis, exact=False)
        sets, stop = basis.sets, start + values.shape[1]
        if start == 0:
            values[:, 0] -= self.bias[sets]
        self.values[sets, start:stop], self.errors[sets, start:stop] = values, errors
        self.filled[sets] = stop
        observed = self.values[sets, :1]
        gap, doubt = values - observed, errors + self.errors[sets, :1]
        self.surely_larger[sets] += (gap >= doubt).sum(axis=1)
        self.varies[sets] |= (np.abs(gap) > doubt + self._tie(observed)).any(axis=1)

    def count(self) -> Integers:
        """How many orders reach the observed value, itself included; all, if stopped early."""
        counts = np.full(len(self.values), len(self.orders))
        sets = np.flatnonzero(self.filled == len(self.orders))
        counts[sets] = self.reaching(sets).sum(axis=1)
        self.varies[sets] |= counts[sets] < len(self.orders)
        return counts

    def reaching(self, sets: Integers, *, ties: bool = True) -> Mask:
        """The orders (sets, orders) whose value exceeds that of order 0, or ties with it."""
        values, errors = self.values[sets], self.errors[sets]
        doubt = errors + errors[:, :1] + 2 * self._tie(values[:, :1])
        self._settle(sets, np.abs(values - values[:, :1]) <= doubt)
        values = self.values[sets]
        return values >= values[:, :1] + (-1 if ties else 1) * self._tie(values[:, :1])

    def most_extreme(self, sets: Integers, counts: Integers) -> Mask:
        """The orders (sets, orders) whose own count would be at most `counts`."""
        total = len(self.orders)
        rank = np.maximum(total - 1 - counts, 0)[:, None]

        def pivot(values: Floats) -> Floats:
            return np.take_along_axis(np.sort(values, axis=1), rank, axis=1)

        values = self.values[sets]
        doubt = self.errors[sets] + 2 * self._tie(values)
        low, high = values - doubt, values + doubt
        self._settle(sets, (high >= pivot(low)) & (low <= pivot(high)))
        values = self.values[sets]
        return (values - self._tie(values) > pivot(values)) | (counts >= total)[:, None]

    def observed(self) -> float:
        """The statistic of a single data set, in float64."""
        if self.errors[0, 0]:
            self._recompute(0, np.zeros(1, dtype=np.intp))
        return float(self.values[0, 0] + self.bias[0])

    def _tie(self, values: Floats) -> Floats:
        return _TIE * (np.abs(values) + 1 / self.shuffler.model.n)

    def _settle(self, sets: Integers, close: Mask) -> None:
        """Make the `close` values exact wherever there are two or more to compare."""
        inexact = close & (self.errors[sets] > 0)
        for row in np.flatnonzero((close.sum(axis=1) > 1) & inexact.any(axis=1)):
            positions = np.flatnonzero(inexact[row])
            for start in range(0, len(positions), _SETTLED_TOGETHER):
                self._recompute(sets[row], positions[start : start + _SETTLED_TOGETHER])

    def _recompute(self, index: int, positions: Integers) -> None:
        orders = orders_at(self.orders, positions)
        basis = Basis(self.shuffler, orders, np.array([index]))
        values = self.statistic(basis, exact=True)[0][0]
        self.values[index, positions] = values - (positions == 0) * self.bias[index]
        self.errors[index, positions] = 0

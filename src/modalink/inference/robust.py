"""The studentised statistic of robust inference."""

import numpy as np

from modalink.arrays import TINY, Floats
from modalink.distance.kernel import Kernel
from modalink.inference.basis import Basis, column_pairs
from modalink.inference.exchange import Exchange
from modalink.inference.forms import (
    ROUNDOFF,
    SingleForm,
    exact_form,
    factor_form,
    is_storable,
    is_thin,
)
from modalink.inference.hollow import HollowKernel

_NOTHING_LEFT = 1e-9  # of the kernel's mean diagonal


class Studentised:
    """T = Σ B∘K0 / sqrt(Σ B²∘K0²), with B = QQ' for the shuffled basis Q.

    `kernel` is K = RGR or a projector, and K0 is K without the subjects' own variances.
    The numerator is a quadratic form in Q's columns, the denominator in their pair products.
    """

    def __init__(self, kernel: Kernel, nuisance: Floats, exchange: Exchange) -> None:
        self.hollow = HollowKernel(kernel, nuisance, exchange)
        self.unit = np.abs(kernel.trace) / kernel.n
        self.thin = is_thin(kernel) and not exchange.has_families
        self.single = self.single_squared = None
        if is_storable(kernel):
            single = SingleForm.of(self.hollow.rows, kernel.n, self.unit)
            self.single = None if self.thin else single
            self.single_squared = single.squared()

    def __call__(self, basis: Basis, *, exact: bool) -> tuple[Floats, Floats]:
        cross, cross_error = self._numerator(basis, exact=exact)
        variance, variance_error = self._variance(basis, exact=exact)
        informative = variance > (_NOTHING_LEFT * self.unit[basis.sets, None]) ** 2
        spread = np.sqrt(np.maximum(variance, TINY))
        value = informative * cross / spread
        if exact:
            return value, np.zeros_like(value)
        least = np.sqrt(np.maximum(variance - variance_error, 1e-12 * variance + TINY))
        return value, informative * (cross_error + np.abs(value) * (spread - least)) / least

    def _numerator(self, basis: Basis, *, exact: bool) -> tuple[Floats, Floats | float]:
        sets = basis.sets
        if self.thin:  # Q lies in the range of R, so Q'RSRQ = Q'SQ
            vectors = basis.vectors
            own = np.square(vectors) @ self.hollow.own[sets, None, :, None]
            return (factor_form(self.hollow.kernel, vectors, sets) - own[..., 0]).sum(axis=1), 0.0
        if exact or self.single is None:
            return exact_form(self.hollow.rows, basis.vectors, sets).sum(axis=1), 0.0
        parts = self.single(basis.single, sets)
        return parts.sum(axis=1), self.single.error(parts, sets).sum(axis=1)

    def _variance(self, basis: Basis, *, exact: bool) -> tuple[Floats, Floats | float]:
        columns = basis.single.shape[1]
        if exact or self.single_squared is None:
            parts = exact_form(self.hollow.squared_rows, column_pairs(basis.vectors), basis.sets)
            roundoffs = 0
        else:
            parts = self.single_squared(basis.single_pairs, basis.sets)
            roundoffs = 2 * self.hollow.kernel.n + 16
        # The squares' terms are all positive, and they bound the other pairs' in size.
        squares = parts[:, :columns].sum(axis=1)
        variance = squares + 2 * parts[:, columns:].sum(axis=1)
        return variance, roundoffs * ROUNDOFF * columns * squares

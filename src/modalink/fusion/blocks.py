"""Reading features a few columns at a time, so that they may be memory-mapped."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from modalink.arrays import Floats, Integers

_BLOCK_VALUES = 2**20  # a block stays in the cache from one step to the next
_FEWEST_COLUMNS = 256


@dataclass(frozen=True)
class Blocks:
    """The chosen `rows` and `columns` of `values` (subjects, features), in that order."""

    values: Floats
    rows: Integers
    columns: Integers | None = None

    @property
    def n(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return self.values.shape[1] if self.columns is None else len(self.columns)

    @property
    def step(self) -> int:
        return min(self.width, max(_FEWEST_COLUMNS, _BLOCK_VALUES // self.n))

    @property
    def is_narrow(self) -> bool:
        """Whether the features are cheaper to work with than their Gram matrix."""
        return 4 * self.width <= self.n or self.width <= 256

    @property
    def dtype(self) -> np.dtype[np.floating]:
        single = self.values.dtype == np.float32 and not self.is_narrow
        return np.dtype(np.float32 if single else np.float64)

    def __iter__(self) -> Iterator[tuple[slice, Floats]]:
        """Each span of columns with a copy of its values."""
        for start in range(0, self.width, self.step):
            span = slice(start, start + self.step)
            if self.columns is None:
                block = self.values[self.rows, span]
            else:
                block = self.values[np.ix_(self.rows, self.columns[span])]
            yield span, np.ascontiguousarray(block, dtype=self.dtype)

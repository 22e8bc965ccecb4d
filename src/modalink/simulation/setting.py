"""One cell of a simulation grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any
from zlib import crc32

CORRELATIONS = {"exchangeable_low": 0.25, "exchangeable_high": 0.75, "ar1": 0.9}
FACTORS = ("effect", "n_subjects", "n_modalities", "n_features", "correlation")

TABLE1_GRID: dict[str, list[Any]] = {
    "effect": ["none", "1", "25%", "50%"],
    "n_subjects": [25, 100],
    "n_modalities": [2, 10],
    "n_features": [5, 100],
    "correlation": list(CORRELATIONS),
}


@dataclass(frozen=True, order=True)
class Setting:
    """What defines the distribution of a simulated data set."""

    effect: str
    n_subjects: int
    n_modalities: int
    n_features: int
    correlation: str

    @property
    def identity(self) -> int:
        """A number for seeding, the same in whichever grid or batch the setting appears."""
        return crc32(" ".join(str(getattr(self, name)) for name in FACTORS).encode())


def expand(grid: Mapping[str, Sequence[Any]]) -> list[Setting]:
    """Every combination of the levels in `grid`."""
    return [Setting(**dict(zip(grid, levels, strict=True))) for levels in product(*grid.values())]

"""One modality's features."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from modalink.arrays import Floats
from modalink.distance.metrics import EUCLIDEAN_METRICS
from modalink.store import load_array, save_array
from modalink.study.ids import Exclusion


@dataclass(frozen=True)
class FeatureSet:
    """`values` (subjects, features); or for the metric "precomputed", square distances."""

    ids: list[str]
    values: Floats
    metric: str
    layout: dict[str, Any]  # what the features are: `names`, or their places in a map
    notes: list[str] = field(default_factory=list)
    left_out: list[tuple[str, str]] = field(default_factory=list)  # subject and reason
    checksums: dict[str, str] = field(default_factory=dict)  # of the files read

    @property
    def is_euclidean(self) -> bool:
        return self.metric in EUCLIDEAN_METRICS

    def exclusions(self, scope: str) -> list[Exclusion]:
        return [Exclusion(subject, scope, reason) for subject, reason in self.left_out]

    def save(self, path: str | Path) -> None:
        save_array(path, self.values, {k: v for k, v in vars(self).items() if k != "values"})

    @classmethod
    def load(cls, path: str | Path) -> "FeatureSet":
        values, metadata = load_array(path)
        return cls(values=values, **metadata)

"""The modalities that users pass to the library, as checked sources."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from modalink.analysis.prepared import Source
from modalink.api.features import Features
from modalink.api.frames import as_frame, numeric_values, require_same_numbering, subject_ids
from modalink.cohort.covariates import index_ids
from modalink.distance.modality import Modality
from modalink.distance.validation import checked_distances
from modalink.features.featureset import FeatureSet
from modalink.problems import InputError, Problems, suggestion


def as_sources(
    modalities: Mapping[str, Any], weights: Mapping[str, float], subjects: pd.Index
) -> tuple[dict[str, Source], dict[str, FeatureSet]]:
    """Each modality as a source of kernels; and the features of those that have them."""
    if not isinstance(modalities, Mapping) or not modalities:
        raise InputError('give the modalities as a dict, such as {"thickness": distances}.')
    problems, sources, features = Problems(), {}, {}
    for name, weight in weights.items():
        if name not in modalities:
            problems.add(f"weights: there is no modality '{name}'. {suggestion(name, modalities)}")
        elif not (isinstance(weight, Real) and 0 < weight < np.inf):
            problems.add(f"weights: that of '{name}' must be a number above 0.")
    for name, given in modalities.items():
        with problems.collect(f"modality {name}"):
            if isinstance(given, Features):
                index, values, metric = given.resolve()
                ids = index_ids(index)
                modality = Modality.from_features(values, metric, ids)
                named = isinstance(given.data, pd.DataFrame) and metric != "log-euclidean"
                layout = {"names": index_ids(given.data.columns)} if named else {}
                features[str(name)] = FeatureSet(ids, values, metric, layout)
            else:
                index = (frame := as_frame(given)).index
                modality = _from_distances(frame, ids := subject_ids(index))
            require_same_numbering(subjects, index)
            sources[str(name)] = Source(ids, modality, weights.get(name, 1.0))
    problems.raise_any()
    return sources, features


def _from_distances(frame: pd.DataFrame, ids: list[str]) -> Modality:
    if frame.columns is not frame.index and (columns := index_ids(frame.columns)) != ids:
        if sorted(columns) != sorted(ids):
            raise InputError(
                "this is not a distance table, which has the same IDs as its index and its "
                "columns. If these are features, pass ml.Features(table)."
            )
        frame = frame.iloc[:, pd.Index(columns).get_indexer(ids)]
    matrix = numeric_values(frame).astype(np.float64, copy=False)
    return Modality(checked_distances(matrix, ids), np.arange(len(ids)))

"""Distances between subjects."""

from typing import Any

import pandas as pd

from modalink.api.features import Features
from modalink.cohort.covariates import index_ids
from modalink.distance.metrics import pairwise


def distances(features: Any, metric: str = "euclidean") -> pd.DataFrame:
    """The square table of distances between subjects, with their IDs on both axes.

    `features` is as for `Features`. `metric` is "euclidean", "frobenius", "log-euclidean" or
    the name of any metric of scipy.spatial.distance.pdist.

    >>> points = pd.DataFrame({"x": [0, 3], "y": [0, 4]}, index=["a", "b"])
    >>> float(distances(points).loc["a", "b"])
    5.0
    """
    index, values, metric = Features(features, metric).resolve()
    matrix = pairwise(values, metric, index_ids(index))
    return pd.DataFrame(matrix, index=index, columns=index, copy=False)

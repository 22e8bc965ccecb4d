"""Where each feature lies: in a table, on a surface, in a matrix, in the week or in a volume."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from modalink.arrays import Floats, Integers

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def feature_names(layout: Mapping[str, Any], width: int) -> list[str]:
    if "names" in layout:
        return list(layout["names"])
    if "week" in layout:
        return [f"{day} {time}" for day in WEEKDAYS for time in layout["week"]]
    if "regions" in layout:
        regions = layout["regions"]
        return [f"{regions[i]} – {regions[j]}" for i, j in zip(*matrix_places(layout), strict=True)]
    unit = "vertex" if "surfaces" in layout else "voxel" if "grid" in layout else "feature"
    return [f"{unit} {place}" for place in layout.get("kept", range(width))]


def matrix_places(layout: Mapping[str, Any]) -> tuple[Integers, Integers]:
    size = len(layout["regions"])
    used = np.ones((size, size)) if layout["directed"] else np.triu(np.ones((size, size)))
    rows, columns = np.nonzero(used)
    return rows, columns


def as_matrix(values: Floats, layout: Mapping[str, Any]) -> Floats:
    rows, columns = matrix_places(layout)
    matrix = np.empty((len(layout["regions"]),) * 2)
    matrix[columns, rows] = values
    matrix[rows, columns] = values
    return matrix


def scattered(values: Floats, layout: Mapping[str, Any], size: int, fill: float) -> Floats:
    """Values (..., features) at their places among all `size` vertices or voxels."""
    whole = np.full((*values.shape[:-1], size), fill, dtype=np.float32)
    whole[..., layout.get("kept", slice(None))] = values
    return whole

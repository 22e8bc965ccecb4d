"""Structural connectomes, as shares of the total edge weight."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from modalink.arrays import Floats
from modalink.features.correlation import mirrored
from modalink.features.records import Record
from modalink.problems import InputError


def structural_record(values: Floats, details: dict[str, Any], *, is_edge_list: bool) -> Record:
    """A square matrix, or rows of node, node and weight."""
    is_edge_list |= values.shape[1] == 3 != values.shape[0]
    if is_edge_list:
        nodes, weights = values[:, :2], values[:, 2:]
        if values.shape[1] != 3 or not np.isfinite(values).all() or (nodes % 1).any():
            raise InputError("each line of an edge list needs two node numbers and a weight.")
        if len(np.unique(nodes[:, 0] * (np.ptp(nodes) + 1) + nodes[:, 1])) < len(nodes):
            raise InputError("an edge is listed twice. Sum or remove the repeats.")
    elif values.shape[0] != values.shape[1]:
        raise InputError(
            f"the matrix is {values.shape[0]} × {values.shape[1]}: neither square nor an edge "
            "list of node, node and weight. The file may be cut short."
        )
    else:
        weights = values = mirrored(values)
    known = weights[np.isfinite(weights)]
    if (known < 0).any() or not known.any():
        raise InputError("weights must not be negative, or all zero. Check `content`.")
    return Record(values, {"is_edge_list": True} if is_edge_list else details)


def node_numbers(records: Mapping[str, Record]) -> Floats:
    """Every node that any edge list names: one without edges is absent from its own file."""
    return np.unique(np.concatenate([np.unique(r.values[:, :2]) for r in records.values()]))


def edge_matrix(edges: Floats, nodes: Floats) -> Floats:
    """An edge given once stands for both directions."""
    first, second = np.searchsorted(nodes, edges[:, :2].T)
    matrix = np.zeros((len(nodes), len(nodes)))
    matrix[second, first] = edges[:, 2]
    matrix[first, second] = edges[:, 2]
    return matrix


def weight_shares(matrix: Floats) -> Floats:
    """The matrix over its total weight, in which each pair of regions counts once."""
    return matrix / ((matrix.sum(dtype=np.float64) + matrix.trace(dtype=np.float64)) / 2)

"""Checks that a table of numbers is a distance matrix."""

from collections.abc import Sequence

import numpy as np

from modalink.arrays import Floats, Mask
from modalink.problems import Problems

_ROUNDING = 1e-6
_TILE = 256


def checked_distances(matrix: Floats, ids: Sequence[str]) -> Floats:
    """The float64 `matrix`, exactly symmetric, or an InputError naming the subjects at fault."""
    if matrix.flags.f_contiguous:
        matrix = matrix.T
    if _is_exact(matrix):
        return matrix

    problems = Problems()

    def report(faults: Mask, fault: str, remedy: str) -> None:
        if faults.any():
            row, column = divmod(int(faults.argmax()), len(faults))
            problems.add(
                f"{fault} in {faults.sum()} cell(s), first between {ids[row]} and "
                f"{ids[column]} ({matrix[row, column]:g}). {remedy}"
            )

    finite = np.isfinite(matrix)
    report(~finite, "distances are missing or infinite", "Fill both triangles of the table.")
    known = np.where(finite, matrix, 0)
    slack = _ROUNDING * np.abs(known).max()
    report(known < -slack, "distances are negative", "Give distances, not similarities.")
    report(
        np.diag(np.abs(known.diagonal()) > slack),
        "the diagonal is not zero",
        "Give distances, not similarities.",
    )
    report(
        np.triu((np.abs(known - known.T) > slack) & finite & finite.T),
        "the table is not symmetric",
        "The distance from a to b must equal that from b to a.",
    )
    problems.raise_any()
    symmetric = np.maximum((matrix + matrix.T) / 2, 0)
    np.fill_diagonal(symmetric, 0)
    return symmetric


def _is_exact(matrix: Floats) -> bool:
    """One pass in tiles: a whole transposed read would miss the cache at every step."""
    # As bit patterns, negative numbers and NaN all lie above infinity.
    bits, infinity = matrix.view(np.uint64), np.float64(np.inf).view(np.uint64)
    for start in range(0, len(matrix), _TILE):
        stop = start + _TILE
        rows = bits[start:stop, :stop]
        if rows.max() >= infinity or not (bits[:stop, start:stop] == rows.T).all():
            return False
    return not matrix.diagonal().any()

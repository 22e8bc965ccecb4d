"""Connectomes: functional ones as correlation matrices or their logarithms, and structural ones."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from modalink.arrays import Floats, Mask
from modalink.distance.logarithm import logarithm_features, triangle_features
from modalink.features.correlation import (
    checked_correlation,
    checked_series,
    pearson,
    silent_in_series,
)
from modalink.features.featureset import FeatureSet
from modalink.features.missing import missing_error
from modalink.features.records import Record, require_same
from modalink.features.structural import edge_matrix, node_numbers, structural_record, weight_shares
from modalink.parallel import parallel_map
from modalink.problems import InputError, listing, located
from modalink.readers.files import extension
from modalink.readers.labels import name_key
from modalink.readers.matrix import read_matrix
from modalink.store import save_rows

_MOST_REGIONS = 5000


def read(inputs: Mapping[str, Any], spec: Mapping[str, Any]) -> Record:
    path = Path(inputs["files"][0])
    values, names = read_matrix(path, spec)
    details = {"names": names}
    with located(path):
        if spec["content"] == "structural":
            is_edge_list = extension(path) in (".edgelist", ".edges")
            return structural_record(values, details, is_edge_list=is_edge_list)
        if spec["content"] != "timeseries":
            return Record(checked_correlation(values, spec["content"], spec["diagonal"]), details)
        series = checked_series(values, spec["rows"])
    if len(series) < (volumes := spec.get("volumes", 0)):
        return Record(left_out=f"{len(series)} time points, fewer than `volumes` ({volumes})")
    return Record(series, details if spec["rows"] == "time" else {})


def assemble(records: Mapping[str, Record], spec: Mapping[str, Any], path: Path) -> FeatureSet:
    stored, names, notes = _on_common_regions(records, spec)
    if len(names) > _MOST_REGIONS:
        raise InputError(f"{len(names)} regions are more than the {_MOST_REGIONS} supported.")
    gaps = np.array([_silent(stored(name), spec["content"]) for name in records])
    ids, kept, left_out = list(records), np.ones(len(names), dtype=bool), []
    if gaps.any() and spec["missing"] == "error":
        raise missing_error(gaps, ids, names, "drop_features or drop_subjects")
    if gaps.any() and spec["missing"] == "drop_features":
        kept[gaps.any(axis=0)] = False
        notes.append(f"Parcels dropped for all: {listing(np.array(names)[~kept], 30)}.")
    else:
        lost = {
            name: np.array(names)[gap] for name, gap in zip(ids, gaps, strict=True) if gap.any()
        }
        left_out = [(name, f"no signal in {listing(parcels)}") for name, parcels in lost.items()]
        ids = [name for name in ids if name not in lost]
    if not ids or (size := int(kept.sum())) < 2:
        raise InputError(f"`missing: {spec['missing']}` leaves nothing. Choose the other policy.")

    directed = spec["content"] == "structural" and not all(
        np.allclose(stored(name), stored(name).T, rtol=1e-6, atol=0, equal_nan=True) for name in ids
    )
    width = size**2 if directed else size * (size + 1) // 2
    faults = {}

    def row(name: str) -> Floats:
        try:
            return _features(stored(name), kept, spec, directed=directed)
        except InputError as error:
            faults[name] = str(error)
            return np.zeros(width)

    values = save_rows(path, parallel_map(row, ids, "matrices"), len(ids))
    if faulty := sorted(faults):
        first = records[faulty[0]].details["files"][0]
        raise InputError(f"subjects {listing(faulty)}; in {first}, {faults[faulty[0]]}")
    layout: dict[str, Any] = {"regions": np.array(names)[kept].tolist(), "directed": directed}
    if spec["content"] == "timeseries":
        layout["volumes"] = len(stored(ids[0]))
    return FeatureSet(ids, values, spec["distance"], layout, notes, left_out)


def _on_common_regions(
    records: Mapping[str, Record], spec: Mapping[str, Any]
) -> tuple[Callable[[str], Floats], list[str], list[str]]:
    """A function from subject to matrix or equally long series; the regions' names; and notes."""
    forms = [
        "an edge list" if "is_edge_list" in r.details else "a matrix" for r in records.values()
    ]
    require_same(records, forms, "format", "Save all subjects alike.")
    if forms[0] == "an edge list":
        nodes = node_numbers(records)
        names = [f"node {node:.0f}" for node in nodes]
        return (
            lambda name: edge_matrix(records[name].values, nodes),
            names,
            [f"{len(nodes)} nodes."],
        )

    counts = [record.values.shape[1] for record in records.values()]
    remedy = "Use one atlas for all; for time series, check `rows`."
    require_same(records, counts, "number of regions", remedy)
    labelled = {name: record for name, record in records.items() if record.details.get("names")}
    names = [f"region {number + 1}" for number in range(counts[0])]
    if labelled:
        orders = [tuple(map(name_key, record.details["names"])) for record in labelled.values()]
        require_same(labelled, orders, "regions' names or order", "Use one atlas for all.")
        names = next(iter(labelled.values())).details["names"]

    volumes, note = None, f"{len(names)} regions."
    if spec["content"] == "timeseries":
        volumes = spec.get("volumes") or _shortest_length(records)
        note = f"{len(names)} regions; each series cut to its first {volumes} time points."
    elif spec["content"] != "structural" and "scan_length" not in spec:
        note += " Equal scan lengths are assumed; if they differ, name a `scan_length` column."
    return lambda name: records[name].values[:volumes], names, [note]


def _shortest_length(records: Mapping[str, Record]) -> int:
    """Distances measure scan length too, so all series are cut to one."""
    lengths = {name: len(record.values) for name, record in records.items()}
    shortest, median = min(lengths, key=lengths.__getitem__), np.median(list(lengths.values()))
    if lengths[shortest] < max(median / 2, 3):
        raise InputError(
            f"{records[shortest].details['files'][0]} has {lengths[shortest]} time points, and "
            f"the median is {median:.0f}. Set `volumes` to the length that all series are cut "
            "to; shorter ones are then left out."
        )
    return lengths[shortest]


def _silent(stored: Floats, content: str) -> Mask:
    if content == "timeseries":
        return silent_in_series(stored)
    if content != "structural":
        return np.isnan(stored.diagonal())
    gaps = ~np.isfinite(stored)
    whole = gaps.sum(axis=1) >= len(stored) - 1
    return whole | gaps[:, ~whole].any(axis=1)


def _features(stored: Floats, kept: Mask, spec: Mapping[str, Any], *, directed: bool) -> Floats:
    if spec["content"] == "timeseries":
        matrix = pearson(stored[:, kept])
    else:
        matrix = (stored if kept.all() else stored[np.ix_(kept, kept)]).astype(np.float64)
    if spec["content"] == "structural":
        shares = weight_shares(matrix)
        return shares.ravel() if directed else triangle_features(shares)
    matrix *= 1 - spec["shrinkage"]
    np.fill_diagonal(matrix, 1)
    is_log = spec["distance"] == "log-euclidean"
    return logarithm_features(matrix) if is_log else triangle_features(matrix)

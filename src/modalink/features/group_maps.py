"""A modality's mean map and mask, as the workflow stores them. Means stream over subjects."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from modalink.arrays import Floats, Mask
from modalink.features.records import load_records
from modalink.features.volume import NativeMaps, as_grid, grid_fields
from modalink.imaging.grid import Grid, common_grid
from modalink.imaging.masks import group_mean
from modalink.problems import Problems
from modalink.progress import progress
from modalink.store import load_array, save_array


def save_map(path: str, values: Floats | Mask, grid: Grid, **metadata: Any) -> None:
    save_array(path, np.asarray(values), {"grid": grid_fields(grid), **metadata})


def load_map(path: str) -> tuple[Any, Grid]:
    values, metadata = load_array(path)
    return values, as_grid(metadata["grid"])


def native_maps(mask_files: Sequence[str], record_files: Sequence[str]) -> NativeMaps:
    stored = {record.details["files"][0]: record for record in load_records(record_files).values()}
    return NativeMaps(load_map(mask_files[0]) if mask_files else None, stored)


def batch_mean(
    maps: NativeMaps, inputs: Mapping[str, Any], spec: Mapping[str, Any]
) -> tuple[Floats, int]:
    """The mean of a batch's maps, and how many it holds."""
    problems, used = Problems(), []

    def volumes() -> Iterator[Floats]:
        with progress(len(inputs), "maps") as advance:
            for name, own in inputs.items():
                with problems.collect():
                    if not (record := maps(own, spec)).left_out:
                        used.append(name)
                        yield record.values
                advance(1)
        problems.raise_any()
        if not used:
            yield np.zeros(maps.grid.shape)

    return group_mean(volumes()).astype(np.float32), len(used)


def pooled_mean(paths: Sequence[str]) -> tuple[Floats, Grid]:
    """The mean over all batches."""
    total: Any = 0.0
    count, grids = 0, {}
    for path in paths:
        mean, metadata = load_array(path)
        grids[metadata["first"]] = as_grid(metadata["grid"])
        common_grid(grids)
        total, count = total + np.float64(metadata["count"]) * mean, count + metadata["count"]
    return total / max(count, 1), common_grid(grids)

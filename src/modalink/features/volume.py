"""Images: from each subject's map, or ALFF map, to smoothed and masked voxels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from modalink.arrays import Floats, Mask
from modalink.features.featureset import FeatureSet
from modalink.features.records import Record, stacked
from modalink.imaging.alff import alff, band_bins, mean_normalised
from modalink.imaging.grid import Grid, common_grid
from modalink.imaging.masks import require_observed, require_voxels, spatial_correlation
from modalink.imaging.motion import framewise_displacement
from modalink.imaging.resampling import Resampler, resample_mask
from modalink.problems import InputError, located
from modalink.readers.motion import read_motion
from modalink.readers.timing import repetition_time
from modalink.readers.volume import read_header, read_series, read_volume

_LEAST_COVERED = 0.9


def grid_fields(grid: Grid) -> list[Any]:
    return [list(map(int, grid.shape)), grid.affine.tolist()]


def as_grid(fields: Sequence[Any]) -> Grid:
    return Grid(tuple(fields[0]), np.array(fields[1]))


def series_timing(
    files: Sequence[str], volumes: int, spec: Mapping[str, Any]
) -> tuple[float, dict[str, float]]:
    """A series' TR, and its mean framewise displacement if it has a motion file."""
    tr = repetition_time(Path(files[0]), spec.get("tr"))
    with located(files[0]):
        band_bins(volumes, tr, spec["band"])
    if len(files) == 1:
        return tr, {}
    motion = read_motion(Path(files[1]), spec["motion_format"], volumes=volumes)
    return tr, {"mean FD": float(framewise_displacement(motion).mean())}


def read(inputs: Mapping[str, Any], spec: Mapping[str, Any]) -> Record:
    """A subject's map on its own grid. ALFF maps are stored, as they are slow to make."""
    path = Path(inputs["files"][0])
    if spec["kind"] == "volume":
        values, grid = read_volume(path)
        return Record(values, {"grid": grid_fields(grid), "measures": {}})
    header = read_header(path, series=True)
    tr, measures = series_timing(inputs["files"], header.volumes, spec)
    with located(path):
        values = alff(
            read_series(path), header.volumes, tr, measure=spec["measure"], band=spec["band"]
        )
    return Record(values, {"grid": grid_fields(header.grid), "measures": measures})


@dataclass
class NativeMaps:
    """Subjects' unsmoothed maps: from their files, or stored ALFF over its mean in the mask."""

    mask: tuple[Mask, Grid] | None
    stored: Mapping[str, Record]  # by the subject's first file
    _first: dict[str, Grid] = field(default_factory=dict)
    _inside: Mask | None = None

    def __call__(self, inputs: Mapping[str, Any], spec: Mapping[str, Any]) -> Record:
        file = inputs["files"][0]
        record = self.stored[file] if spec["kind"] == "alff" else read(inputs, spec)
        self._first = self._first or {file: as_grid(record.details["grid"])}
        common_grid(self._first | {file: as_grid(record.details["grid"])})
        if self.mask is None:
            return record
        with located(file):
            try:
                require_observed(record.values, self.inside)
            except InputError:
                if spec["missing"] == "error":
                    raise
                return Record(left_out="missing values inside the mask")
            if spec["kind"] == "alff":
                return Record(mean_normalised(record.values, self.inside), record.details)
        return record

    @property
    def grid(self) -> Grid:
        return next(iter(self._first.values()))

    @property
    def inside(self) -> Mask:
        """The mask on the maps' own grid."""
        if self._inside is None and self.mask is not None:
            self._inside = resample_mask(*self.mask, self.grid)
        return np.asarray(self._inside)


class Voxels:
    """Each subject's smoothed voxels on the study's grid, and likeness to the group's mean."""

    def __init__(
        self, maps: NativeMaps, mean: tuple[Floats, Grid], places: Mapping[str, Any], fwhm: float
    ) -> None:
        self.maps, (self.mean, source), target = maps, mean, as_grid(places["grid"])
        self.resampler = Resampler(source, target, fwhm)
        self.inside = np.unravel_index(places["kept"], target.shape)

    def __call__(self, inputs: Mapping[str, Any], spec: Mapping[str, Any]) -> Record:
        record = self.maps(inputs, spec)
        if record.left_out:
            return record
        with located(inputs["files"][0]):
            measures = {"rSN": spatial_correlation(record.values, self.mean)} | record.details[
                "measures"
            ]
        details = {"measures": measures, "checksums": record.details.get("checksums")}
        return Record(self.resampler(record.values)[self.inside], details)


def target_mask(mask: tuple[Mask, Grid], source: Grid, target: Grid) -> Mask:
    """The mask on the study's grid, if the images on `source` cover it."""
    inside = resample_mask(*mask, target)
    require_voxels(inside)
    covered = resample_mask(np.ones(source.shape, dtype=bool), source, target)[inside].mean()
    if covered < _LEAST_COVERED:
        raise InputError(
            f"the images ({source}) cover only {covered:.0%} of the mask, so they are in a "
            "different space from it. Register them to one template."
        )
    return inside


def assemble(records: Mapping[str, Record], spec: Mapping[str, Any], path: Path) -> FeatureSet:
    """`spec["voxels"]` says where on the study's grid the records' values lie."""
    measures = [record.details["measures"] for record in records.values()]
    layout = spec["voxels"] | {
        "measures": {key: [own[key] for own in measures] for key in measures[0]}
    }
    notes = [f"{as_grid(layout['grid'])}; smoothed by {spec['fwhm']:g} mm."]
    if spec["kind"] == "alff":
        notes.append(
            f"mALFF: {spec['measure']} from {spec['band'][0]:g} to {spec['band'][1]:g} Hz."
        )
    return FeatureSet(list(records), stacked(records, path), spec["distance"], layout, notes)

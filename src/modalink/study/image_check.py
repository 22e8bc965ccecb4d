"""What can be known of an image modality from its headers."""

from pathlib import Path

from modalink.features.volume import series_timing
from modalink.imaging.grid import Grid, common_grid
from modalink.problems import Problems
from modalink.progress import progress
from modalink.readers.volume import read_header, read_mask
from modalink.study.plan import ModalityPlan


def check_images(modality: ModalityPlan) -> None:
    """Each file is whole and in the common space, and its TR and motion file fit it."""
    problems = Problems()
    if modality.mask_file:
        with problems.collect("mask"):
            read_mask(Path(modality.mask_file))
    for inputs, is_series in [
        (modality.inputs, modality.spec["kind"] == "alff"),
        (modality.mask_maps, False),
    ]:
        grids: dict[str, Grid] = {}
        with progress(len(inputs), "headers") as advance:
            for own in inputs.values():
                with problems.collect():
                    header = read_header(Path(own["files"][0]), series=is_series)
                    grids[own["files"][0]] = header.grid
                    if is_series:
                        series_timing(own["files"], header.volumes, modality.spec)
                advance(1)
        if grids:
            with problems.collect():
                common_grid(grids)
    problems.raise_any()

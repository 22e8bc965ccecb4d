"""Find a modality's voxels on the study's grid."""

import numpy as np
from _job import Job, run

from modalink.features.group_maps import load_map
from modalink.features.volume import as_grid, target_mask
from modalink.problems import located
from modalink.store import save_json


def main(job: Job) -> None:
    source, target = load_map(job.input.mean[0])[1], job.params.target
    with located(f"modality {job.params.name}"):
        inside = target_mask(load_map(job.input.mask[0]), source, as_grid(target))
    save_json(job.output[0], {"grid": target, "kept": np.flatnonzero(inside).tolist()})


run(main)

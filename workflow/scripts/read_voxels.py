"""Smooth, resample and mask the maps of one batch of subjects."""

from _job import Job, arrays, run

from modalink.features.group_maps import load_map, native_maps
from modalink.features.records import read_records, save_records
from modalink.features.volume import Voxels
from modalink.store import load_json


def main(job: Job) -> None:
    task, maps = job.params.task, native_maps(arrays(job.input.mask), arrays(job.input.stored))
    voxels = Voxels(maps, load_map(job.input.mean[0]), load_json(job.input.places), job.params.fwhm)
    save_records(job.output[0], read_records(task["inputs"], task["spec"], voxels))


run(main)

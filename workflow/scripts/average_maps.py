"""Average the unsmoothed maps of one batch of subjects."""

from _job import Job, arrays, run

from modalink.features.group_maps import batch_mean, native_maps, save_map


def main(job: Job) -> None:
    task, maps = job.params.task, native_maps(arrays(job.input.mask), arrays(job.input.stored))
    mean, count = batch_mean(maps, task["inputs"], task["spec"])
    first = next(iter(task["inputs"].values()))["files"][0]
    save_map(job.output[0], mean, maps.grid, count=count, first=first)


run(main)

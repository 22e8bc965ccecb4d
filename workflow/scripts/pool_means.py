"""Make a modality's mean map from the means of its batches."""

from _job import Job, arrays, run

from modalink.features.group_maps import pooled_mean, save_map


def main(job: Job) -> None:
    save_map(job.output[0], *pooled_mean(arrays(job.input)))


run(main)

"""Read the raw files of one batch of subjects."""

from _job import Job, run

from modalink.features.records import read_records, save_records


def main(job: Job) -> None:
    task = job.params.task
    save_records(job.output[0], read_records(task["inputs"], task["spec"]))


run(main)

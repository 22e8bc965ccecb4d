"""Make one modality's features, from its cohort files or its subjects' records."""

from dataclasses import replace
from pathlib import Path

from _job import Job, arrays, run

from modalink.features.kinds import kind_of
from modalink.features.records import assemble_records, load_records
from modalink.problems import located
from modalink.readers.files import checksums
from modalink.store import load_json


def main(job: Job) -> None:
    task = job.params.task
    with located(f"modality {task['name']}"):
        if task["files"]:
            features = kind_of(task["spec"]).load(task["files"], task["roster"], task["spec"])
            features = replace(features, checksums=checksums(task["files"]))
        else:
            if job.input.voxels:
                task["spec"]["voxels"] = load_json(job.input.voxels[0])
            records = load_records(arrays(job.input.records))
            features = assemble_records(records, task["spec"], Path(job.output[0]))
    features.save(job.output[0])


run(main)

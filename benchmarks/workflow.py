"""Whole runs through the command and Snakemake, on the machine's cores."""

import json
import tempfile
from pathlib import Path

from measure import SNAKEMAKE, cohort, command, heading, line, seconds
from raw_cohorts import tables


def report(task, *arguments, cwd, target=""):
    wall, cpu, peak = command(*arguments, cwd=cwd)
    line(task, seconds(wall), seconds(cpu), f"{peak:.2f} GB", target)


def table_study(folder, n):
    cohort(n, [])[0].to_csv(folder / "subjects.csv")
    spec = {"subjects": {"path": "subjects.csv"}} | tables(folder, n, None)
    (folder / "tables.yaml").write_text(json.dumps(spec))
    return "tables.yaml"


def imaging_study(folder, n):
    """Links to one small image: a dry run reads headers alone."""
    import nibabel
    import numpy as np

    subjects, _ = cohort(n, [])
    subjects.to_csv(folder / "many.csv")
    nibabel.Nifti1Image(np.ones((4, 4, 4), np.float32) / 2, np.eye(4)).to_filename(
        folder / "one.nii.gz"
    )
    modalities = {}
    for name in ("gm", "fa", "wm"):
        (folder / name).mkdir()
        for subject in subjects.index:
            (folder / name / f"{subject}.nii.gz").symlink_to(folder / "one.nii.gz")
        modalities[name] = {
            "kind": "volume",
            "path": f"{name}/{{subject}}.nii.gz",
            "mask": {"threshold": 0.2},
        }
    spec = {
        "subjects": {"path": "many.csv"},
        "modalities": modalities,
        "fusion": {"phenotypes": ["age"]},
    }
    (folder / "many.yaml").write_text(json.dumps(spec))
    return "many.yaml"


def main(folder):
    heading("task", "wall", "CPU", "peak memory", "target")
    report("`modalink --help`", "-m", "modalink", "--help", cwd=folder, target="0.3 s")
    report(
        "Table 1, `--cores 1`",
        *SNAKEMAKE,
        "results/simulation_table1.csv",
        "-c1",
        cwd=folder,
        target="125 CPU s",
    )
    report(
        "The example study, with its download",
        *SNAKEMAKE,
        "results/mice/report.html",
        "-call",
        cwd=folder,
        target="30 s",
    )
    study = table_study(folder, 1000)
    report(
        "`check`, 1,000 subjects, 3 × 200 features",
        "-m",
        "modalink",
        "check",
        study,
        cwd=folder,
        target="5 s",
    )
    study = imaging_study(folder, 40_000)
    report(
        "Dry run, 40,000 subjects × 3 images",
        "-m",
        "modalink",
        "run",
        study,
        "-n",
        cwd=folder,
        target="30 s",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

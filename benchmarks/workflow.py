"""Whole runs through the library, the command and Snakemake, on the machine's cores."""

import json
import sys
import tempfile
from pathlib import Path

from measure import cohort, command, heading, line, seconds

import modalink as ml
from modalink.bundle import ROOT

SNAKEMAKE = ("-m", "snakemake", "--snakefile", ROOT / "Snakefile")


def report(task, *arguments, cwd, target=""):
    wall, cpu, peak = command(*arguments, cwd=cwd)
    line(task, seconds(wall), seconds(cpu), f"{peak:.2f} GB", target)


def table_study(folder, n):
    subjects, tables = cohort(n, [200] * 3)
    for name, table in ({"subjects": subjects} | tables).items():
        table.to_csv(folder / f"{name}.csv", float_format="%.6g")
    spec = {
        "subjects": {"path": "subjects.csv"},
        "modalities": {name: {"kind": "table", "path": f"{name}.csv"} for name in tables},
        "tests": {"age": {"term": "age", "adjust": ["sex", "site"]}},
        "permutations": 999,
    }
    (folder / f"n{n}.yaml").write_text(json.dumps(spec))
    return f"n{n}.yaml"


def library_call(n, inference):
    subjects, tables = cohort(int(n), [200] * 3)
    modalities = {name: ml.Features(table) for name, table in tables.items()}
    ml.simmr(
        modalities,
        subjects,
        term="age",
        adjust=["sex", "site"],
        inference=inference,
        permutations=999,
    )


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
    for n in (2000, 20_000):
        target = "2 min, 8 GB" * (n == 20_000)
        for inference in ("published", "robust"):
            task = f"`ml.simmr`, {n:,} subjects, 3 × 200 features, {inference}"
            report(
                task,
                Path(__file__).absolute(),
                n,
                inference,
                cwd=folder,
                target=target * (inference == "robust"),
            )
        task = "`modalink run` of the same, robust, to the report"
        report(task, "-m", "modalink", "run", table_study(folder, n), cwd=folder, target=target)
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
    if sys.argv[1:]:
        library_call(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))

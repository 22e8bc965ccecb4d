import os
import re
import sys
from pathlib import Path

import snakemake

if (Path(workflow.basedir) / "src" / "modalink").is_dir():
    sys.path.insert(0, str(Path(workflow.basedir) / "src"))

from modalink import __version__
from modalink.problems import LOG_MARK, InputError
from modalink.wiring.batches import batch_replicates, replicate_batches
from modalink.wiring.digests import code, contents, stamps, templates
from modalink.wiring.process import Process
from modalink.wiring.registry import EXAMPLE, Registry
from modalink.wiring.resources import memory, minutes
from modalink.wiring.workdir import clear_stale_locks, records_marker

# A configuration given on the command line replaces the bundled one, and does not merge with it.
if not workflow.overwrite_configfiles:

    configfile: Path(workflow.basedir) / "config" / "config.yaml"


try:
    REGISTRY = Registry(
        config,
        Process(workflow.is_main_process, workflow.output_settings.dryrun, workflow.local_exec),
    )
except InputError as error:
    print(f"{LOG_MARK}{error}", file=sys.stderr, flush=True)
    os._exit(1)  # Snakemake would bury any exception under a traceback

if workflow.is_main_process:
    clear_stale_locks()

RECORDS = records_marker()
SIMULATION = REGISTRY.simulation
CALIBRATION = REGISTRY.config["calibration"]
VERSIONS = {"modalink": __version__, "snakemake": snakemake.__version__}
CLUSTER_BATCHES = 4  # of replicates; each then takes a few minutes at most


wildcard_constraints:
    study="|".join(map(re.escape, REGISTRY.study_names)),
    grid="|".join(REGISTRY.grids),
    modality=r"[a-z0-9_.-]+",
    test=r"[a-z0-9_.-]+",
    batch=r"\d+-of-\d+",
    size=r"\d+",


def study(wildcards):
    """The jobs of the study in `wildcards`, once its data are there."""
    study_data(wildcards)
    return REGISTRY.study(wildcards.study)


def images(wildcards):
    return study(wildcards).images


def study_data(wildcards):
    """What a job needs before its study can be planned."""
    if REGISTRY.user_study:
        return [RECORDS]
    if wildcards.study == EXAMPLE:
        return [RECORDS, *checkpoints.fetch_mice.get().output]
    return [RECORDS, *checkpoints.write_stand_in.get(study=wildcards.study).output]


def is_synthetic(wildcards):
    return REGISTRY.study(wildcards.study).spec["synthetic"]


def test_arrays(stage):
    return lambda w: study(w).arrays(stage, study(w).test_modalities(w.test))


def test_results(wildcards):
    jobs = study(wildcards)
    return [jobs.cache("tests", key, "json") for key in jobs.tests]


def analysis_results(wildcards):
    """Those of the jobs that can leave subjects out."""
    jobs = study(wildcards)
    names = ["fusion", "associations"] * ("fusion" in jobs.spec)
    return test_results(wildcards) + [jobs.cache("tables", name, "json") for name in names]


def report_tables(wildcards):
    jobs = study(wildcards)
    names = ["exclusions"] + ["tests"] * bool(jobs.tests)
    names += ["rates"] * bool(jobs.tests and "resampling" in jobs.spec)
    names += ["fusion", "associations"] * ("fusion" in jobs.spec)
    maps = [key for key in jobs.tests if jobs.test_spec(key)["features"]]
    return [
        *(jobs.cache("quality", key, "json") for key in jobs.modalities if jobs.is_image(key)),
        *(jobs.cache("tables", name, "json") for name in names),
        *(jobs.cache("feature_tests", key, "json") for key in maps),
    ]


def study_targets(name):
    spec = REGISTRY.study(name).spec
    files = ["report.html", "exclusions.csv", "provenance.json"]
    if "projection" in spec:
        files[0] = "sources.csv"
    files += ["fusion/linkage.csv", "fusion/mancova.csv"] * ("fusion" in spec)
    files += ["tests.csv"] * bool(spec["tests"])
    files += ["rejection_rates.csv"] * bool(spec["tests"] and "resampling" in spec)
    return [f"results/{name}/{file}" for file in files]


def default_targets():
    if REGISTRY.user_study:
        return study_targets(REGISTRY.user_study)
    table1 = multiext("results/simulation_table1", ".csv", ".html", ".png")
    return lambda wildcards: [*table1, *study_targets(EXAMPLE)]


def batches_of(folder, replicates):
    """Locally the batches follow the cores, as each job costs about a second."""
    wanted = workflow.cores if workflow.local_exec else CLUSTER_BATCHES
    return replicate_batches(folder, wanted, replicates)


def simulation_batches(grid):
    return [
        file
        for run in REGISTRY.runs.needed[grid]
        for file in batches_of(f"results/simulation/cache/{run}", SIMULATION["replicates"])
    ]

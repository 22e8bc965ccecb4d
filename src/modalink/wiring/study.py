"""The files and parameters of one study's jobs. Each job is told only what it uses."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from modalink.features.kinds import IMAGE_KINDS, module_name
from modalink.memory import require_memory
from modalink.naming import slug
from modalink.problems import Problems
from modalink.study.check import check_study
from modalink.study.file import Study
from modalink.study.fusion_design import fit_columns
from modalink.study.plan import ModalityPlan, Plan, make_plan
from modalink.wiring.batches import subject_batches
from modalink.wiring.digests import code, stamped, stamps
from modalink.wiring.images import ImageJobs
from modalink.wiring.process import Process

FROBENIUS = ".frobenius"  # marks a modality or a test that swaps log-Euclidean for Frobenius
_TEST_ONLY = ("weight", "scan_length", "subject_column", "path")
_AFTER_READING = ("distance", "missing", "shrinkage", "standardize", "fwhm", "voxel_size", "mask")
_SUBJECTS_A_BATCH = {"volume": 500, "alff": 250}


class StudyJobs:
    def __init__(self, study: Study, process: Process) -> None:
        self.study, self.spec, self.process = study, study.spec, process
        self.images = ImageJobs(self)
        self.folder = f"results/{study.name}"
        self.modalities = {slug(name): name for name in self.spec["modalities"]}
        self.tests = {slug(name): name for name in self.spec["tests"]}

    @cached_property
    def plan(self) -> Plan:
        if not self.process.is_main:
            return make_plan(self.study, Problems())
        findings = check_study(self.study, headers=not self.process.is_dry)
        if self.process.is_local and not self.process.is_dry:
            require_memory(*findings.largest_step)
        return findings.plan

    def cache(self, stage: str, name: str, extension: str = "npy") -> str:
        return f"{self.folder}/cache/{stage}/{name}.{extension}"

    def arrays(self, stage: str, names: list[str]) -> list[str]:
        """Each array of a stage, then the metadata of each."""
        return [self.cache(stage, name, end) for end in ("npy", "json") for name in names]

    def modality_name(self, key: str) -> str:
        return self.modalities[key.removesuffix(FROBENIUS)]

    def modality(self, key: str) -> ModalityPlan:
        return self.plan.modalities[self.modality_name(key)]

    @cached_property
    def batches(self) -> dict[str, dict[str, list[str]]]:
        """For each modality, the subjects of each batch."""
        plans = {key: self.modality(key) for key in self.modalities}
        return {
            key: subject_batches(
                p.inputs, len(p.inputs), _SUBJECTS_A_BATCH.get(p.spec["kind"], 500)
            )
            for key, p in plans.items()
        }

    def batch_inputs(self, key: str, batch: str) -> dict[str, dict[str, Any]]:
        inputs = self.modality(key).inputs
        return {subject: inputs[subject] for subject in self.batches[key][batch]}

    def reading(self, key: str, batch: str) -> dict[str, Any]:
        spec = self.modality(key).spec
        return {
            "code": code("read_subjects.py", module_name(spec)),
            "spec": _without(spec, _TEST_ONLY + _AFTER_READING),
        } | stamped(self.batch_inputs(key, batch))

    def record_files(self, key: str) -> list[str]:
        key = key.removesuffix(FROBENIUS)
        stage = "voxels" if self.is_image(key) else "records"
        return self.arrays(stage, [f"{key}/{batch}" for batch in self.batches[key]])

    def is_image(self, key: str) -> bool:
        return self.spec["modalities"][self.modality_name(key)]["kind"] in IMAGE_KINDS

    def extraction(self, key: str) -> dict[str, Any]:
        modality = self.modality(key)
        spec = _without(modality.spec, _TEST_ONLY)
        return {
            "code": code("extract_features.py", module_name(spec)),
            "name": self.modality_name(key),
            "spec": spec | ({"distance": "frobenius"} if key.endswith(FROBENIUS) else {}),
            "files": modality.files,
            "roster": modality.roster if modality.files else {},
            "stamps": stamps(modality.files),
        }

    def raw_bytes(self, key: str, batch: str | None = None) -> float:
        """The size of what a job reads, with compressed files counted as if unpacked."""
        modality = self.modality(key)
        inputs = self.batch_inputs(key, batch) if batch else {}
        files = modality.files or next(iter(inputs.values()), {"files": []})["files"]
        sizes = (Path(file).stat().st_size * (4 if file.endswith("gz") else 1) for file in files)
        return sum(sizes) * max(len(inputs), 1)

    def reading_bytes(self, key: str, batch: str) -> float:
        if self.is_image(key):  # a series streams, and only its map is kept
            return self.images.map_bytes(key) * (2 * self.images.batch_size(key, batch) + 250)
        return 3 * self.raw_bytes(key, batch)

    def test_spec(self, key: str) -> dict[str, Any]:
        return self.spec["tests"][self.tests[key.removesuffix(FROBENIUS)]]

    def test_modalities(self, key: str) -> list[str]:
        swap = key.endswith(FROBENIUS)
        names = self.test_spec(key)["modalities"]
        return [slug(name) + FROBENIUS * (swap and self._is_logarithmic(name)) for name in names]

    def cohort(self) -> dict[str, Any]:
        """What a job needs to read the subjects table."""
        path = self.plan.subjects_file
        return {"path": path, "spec": self.spec["subjects"], "stamps": stamps([path])}

    def analysis(self, key: str, *, resampled: bool = False) -> dict[str, Any]:
        name = self.tests[key.removesuffix(FROBENIUS)]
        modalities = self.test_spec(key)["modalities"]
        return {
            "name": name,
            "subjects": self.cohort(),
            "question": self.plan.question(name),
            "weights": {each: self.spec["modalities"][each]["weight"] for each in modalities},
            "settings": _without(self.study.settings, ("permutations", "small_p") * resampled),
        }

    @property
    def fused(self) -> list[str]:
        return [slug(name) for name in self.spec["fusion"]["modalities"]]

    def fitting(self) -> dict[str, Any]:
        """Of the subjects table, only the columns that the fit uses."""
        fusion, covariates = self.spec["fusion"], self.plan.subjects.covariates
        specs = {name: self.spec["modalities"][name] for name in fusion["modalities"]}
        return {
            "specs": {name: _without(spec, _TEST_ONLY) for name, spec in specs.items()},
            "settings": [fusion["components"], self.spec["inference"], self.spec["seed"]],
            **fit_columns(fusion, covariates),
        }

    def subsample_files(self, *, frobenius: bool) -> list[str]:
        sizes = sorted(self.spec.get("resampling", {}).get("sizes", ()))
        keys = [
            key + FROBENIUS * frobenius
            for key in self.tests
            if not frobenius or any(map(self._is_logarithmic, self.test_spec(key)["modalities"]))
        ]
        return [self.cache("subsamples", f"{key}/{size}", "json") for key in keys for size in sizes]

    def planned_exclusions(self) -> list[list[str]]:
        rows = [row for modality in self.plan.modalities.values() for row in modality.exclusions]
        return [list(row) for row in self.plan.subjects.exclusions + rows]

    @property
    def n(self) -> int:
        return len(self.plan.subjects.covariates.ids)

    @property
    def threads(self) -> int:
        """Small products gain nothing from a second thread."""
        return 1 if self.n < 500 else 8

    @property
    def resampling(self) -> dict[str, Any]:
        return _without(self.spec["resampling"], ("sizes",))

    def test_bytes(self, key: str) -> float:
        kernels = len(self.test_spec(key)["modalities"]) + 3
        return kernels * (24 * self.n**2 + 24 * self.spec["permutations"])

    def test_seconds(self, key: str) -> float:
        kernels = len(self.test_spec(key)["modalities"]) + 3
        return kernels * self.spec["permutations"] * (self.n**2 / 5e9 + self.n / 1e7)

    def _is_logarithmic(self, name: str) -> bool:
        return self.spec["modalities"][name].get("distance") == "log-euclidean"


def _without(spec: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in spec.items() if key not in keys}

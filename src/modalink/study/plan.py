"""What a study will read: its subjects, and each modality's files."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from modalink.cohort.covariates import FEWEST_CONTINUOUS_VALUES, Covariates
from modalink.cohort.ids import NOT_LISTED, Exclusion
from modalink.cohort.subjects import Subjects, load_subjects
from modalink.problems import InputError, Problems, listing, located
from modalink.study.discovery import cohort_files, subject_files
from modalink.study.file import Study


@dataclass(frozen=True)
class ModalityPlan:
    """Either `files` for the whole cohort, or `inputs` for each subject."""

    spec: dict[str, Any]
    roster: dict[str, str]
    files: list[str] = field(default_factory=list)
    inputs: dict[str, dict[str, Any]] = field(default_factory=dict)
    exclusions: list[Exclusion] = field(default_factory=list)
    mask_file: str | None = None
    mask_maps: dict[str, dict[str, Any]] = field(default_factory=dict)  # like `inputs`


@dataclass(frozen=True)
class Plan:
    study: Study
    subjects_file: str
    subjects: Subjects
    modalities: dict[str, ModalityPlan]

    def question(self, test: str) -> dict[str, Any]:
        """The arguments of `Question.parse` for a test."""
        spec = self.study.spec["tests"][test]
        adjust = list(spec["adjust"])
        for name in spec["modalities"]:
            if column := self.study.spec["modalities"][name].get("scan_length"):
                adjust += _scan_length_terms(self.subjects.covariates, column)
        return {key: spec.get(key) for key in ("term", "strata", "family")} | {"adjust": adjust}


def make_plan(study: Study, problems: Problems) -> Plan:
    """The plan for those modalities whose files are found; the others add to `problems`."""
    spec = study.spec
    with located("subjects"):
        subjects_file = _only_file(study.folder, spec["subjects"]["path"])
    subjects = load_subjects(Path(subjects_file), spec["subjects"])
    modalities = {}
    for name, modality in spec["modalities"].items():
        with problems.collect(f"modality {name}"):
            modalities[name] = _plan_modality(study.folder, f"modality {name}", modality, subjects)
    return Plan(study, subjects_file, subjects, modalities)


def _plan_modality(
    folder: Path, scope: str, spec: dict[str, Any], subjects: Subjects
) -> ModalityPlan:
    column, ids = spec.get("subject_column"), subjects.covariates.ids
    roster = subjects.roster(column)
    reasons = {name: f"no value for {column}" for name in ids if name not in roster}
    files, inputs, unclaimed = [], {}, []
    if spec["per_subject"]:
        matches = {pattern: subject_files(folder, pattern, roster) for pattern in spec["path"]}
        extras = _subject_values(spec, subjects.covariates)
        for name in roster:
            if lacking := [
                pattern for pattern, found in matches.items() if name not in found.files
            ]:
                reasons[name] = f"no file at {listing(lacking)}"
            else:
                own = [found.files[name] for found in matches.values()]
                inputs[name] = {"files": own} | extras.get(name, {})
        unclaimed = matches[spec["path"][0]].unclaimed
    elif spec["kind"] == "table":
        files = [file for pattern in spec["path"] for file in cohort_files(folder, pattern)]
    else:
        files = [_only_file(folder, spec["path"][0])]
    exclusions = [Exclusion(name, scope, reason) for name, reason in reasons.items()]
    exclusions += [Exclusion(name, scope, NOT_LISTED) for name in unclaimed]
    plan = ModalityPlan(spec, roster, list(dict.fromkeys(files)), inputs, exclusions)
    with located("mask"):
        return _with_mask_files(plan, folder)


def _with_mask_files(plan: ModalityPlan, folder: Path) -> ModalityPlan:
    mask = plan.spec.get("mask", {})
    if "path" in mask:
        return replace(plan, mask_file=_only_file(folder, mask["path"]))
    if "maps" not in mask:
        return plan
    found = subject_files(folder, mask["maps"], plan.roster).files
    if lacking := [name for name in plan.inputs if name not in found]:
        raise InputError(f"there is no file at {mask['maps']} for {listing(lacking)}.")
    return replace(plan, mask_maps={name: {"files": [found[name]]} for name in plan.inputs})


def _only_file(folder: Path, pattern: str) -> str:
    files = cohort_files(folder, pattern)
    if len(files) > 1:
        raise InputError(f"the path matches several files: {listing(files)}.")
    return files[0]


def _subject_values(spec: Mapping[str, Any], covariates: Covariates) -> dict[str, dict[str, Any]]:
    """What the subjects table says about each subject's recording."""
    if "days" not in spec:
        return {}
    with located("days"):
        rows = np.flatnonzero(~covariates.column(spec["days"]).missing)
        days = covariates.numeric(spec["days"], rows).values.tolist()
    return {covariates.ids[row]: {"days": value} for row, value in zip(rows, days, strict=True)}


def _scan_length_terms(covariates: Covariates, name: str) -> list[str]:
    """Scan length as a factor if it has few values, and otherwise as a spline."""
    with located("scan_length"):
        column = covariates.column(name)
        lengths = np.unique(covariates.numeric(name, np.flatnonzero(~column.missing)).values)
    if len(lengths) >= FEWEST_CONTINUOUS_VALUES:
        return [f"bs(`{column.name}`, df=4)"]
    return [column.name] if len(lengths) > 1 else []

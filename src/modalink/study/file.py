"""Reading a study file."""

import codecs
import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError

from modalink.distance.metrics import metric_name
from modalink.inference.settings import Settings
from modalink.problems import InputError, Problems, suggestion
from modalink.readers.files import read_text, reading
from modalink.readers.labels import as_text
from modalink.study.image_settings import resolve_images
from modalink.study.schema import validated

_LARGEST = 1_000_000
_MOST_VALUES = 100_000
_COHORT_KINDS = ("table", "distances", "ema")


@dataclass(frozen=True)
class Study:
    """A valid study file, with its defaults filled in and each EMA item as a modality."""

    path: Path
    folder: Path  # what its paths are relative to
    name: str
    spec: dict[str, Any]

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of `Settings`."""
        return {key.name: self.spec[key.name] for key in fields(Settings) if key.name in self.spec}


def load_study(path: Path, *, to_project: bool = False) -> Study:
    """A study that is only projected needs no tests, no fusion and no masks."""
    path = path.parent.resolve() / path.name  # another spelling of the path must rerun nothing
    with reading(path):
        spec = validated(_parse(path), "study")
    problems = Problems()
    study = Study(path, path.parent, spec.get("name", path.stem), spec)
    with problems.collect(path):
        if re.search(r'[\\/{}<>:"|?*\x00-\x1f]|^[.\s-]|[.\s]$', study.name):
            raise InputError(f"'{study.name}' cannot name a results folder. Give another `name`.")
    with problems.collect(path):
        Settings(**study.settings)
    if not (spec["tests"] or "fusion" in spec or to_project):
        problems.add(f"{path}: there is nothing to do. Add `tests` or `fusion`.")
    with problems.collect(f"{path}: subjects"):
        _check_reading(spec["subjects"])
    for name, modality in spec["modalities"].items():
        with problems.collect(f"{path}: modalities: {name}"):
            _complete_modality(modality)
    groups = _split_items(spec)
    for name, test in spec["tests"].items():
        with problems.collect(f"{path}: tests: {name}"):
            test["modalities"] = _members(test.get("modalities"), groups)
    if "fusion" in spec:
        with problems.collect(f"{path}: fusion"):
            _complete_fusion(spec, groups)
    if not to_project:
        with problems.collect(f"{path}: modalities"):
            resolve_images(spec["modalities"])
    problems.raise_any()
    tested = {name for test in spec["tests"].values() for name in test["modalities"]}
    for name, modality in spec["modalities"].items():
        if modality["kind"] == "table" and name not in tested:  # fusion scales columns itself
            modality.setdefault("standardize", False)
    return study


def _parse(path: Path) -> Any:
    if path.stat().st_size > _LARGEST:
        raise InputError("this is too large to be a study file.")
    try:
        document = YAML(typ="safe", pure=True).load(read_text(path).replace("\xa0", " "))
    except MarkedYAMLError as error:
        raise InputError(
            f"line {error.problem_mark.line + 1} is not valid YAML ({error.problem}). Indent with "
            "spaces, give each key once, and put text with *, {, ` or : in double quotes."
        ) from None
    if document is None:
        raise InputError("the file is empty. `modalink init` writes one to start from.")
    return _with_text_keys(document, iter(range(_MOST_VALUES)))


def _with_text_keys(node: Any, budget: Any) -> Any:
    if next(budget, None) is None:  # aliases can make a short file stand for a huge one
        raise InputError("this is too large to be a study file.")
    if isinstance(node, dict):
        return {as_text(key): _with_text_keys(item, budget) for key, item in node.items()}
    return [_with_text_keys(item, budget) for item in node] if isinstance(node, list) else node


def _check_reading(spec: dict[str, Any]) -> None:
    try:
        codecs.lookup(spec.get("encoding", "utf-8"))
    except LookupError:
        raise InputError(f"unknown encoding '{spec['encoding']}'. Try cp1252.") from None
    if "timezone" in spec and (zone := spec["timezone"]) not in available_timezones():
        raise InputError(f"unknown timezone '{zone}'. {suggestion(zone, available_timezones())}")


def _complete_modality(spec: dict[str, Any]) -> None:
    kind = spec["kind"]
    spec["path"] = [spec["path"]] if isinstance(spec["path"], str) else spec["path"]
    per_subject = {"{subject}" in pattern for pattern in spec["path"]}
    spec["per_subject"] = per_subject == {True}
    if "motion" in spec:  # it is found, and may be missing, like any other file of a subject
        if "motion_format" not in spec or "{subject}" not in spec["motion"]:
            raise InputError(
                "`motion` needs {subject}, and a `motion_format` for its columns' order."
            )
        spec["path"].append(spec.pop("motion"))
    if len(per_subject) != 1:
        raise InputError("give at least one path, with {subject} in all or in none.")
    if kind != "table" and spec["per_subject"] == (kind in _COHORT_KINDS):
        need = "one file for the whole cohort" if spec["per_subject"] else "{subject} in its path"
        raise InputError(f"kind {kind} needs {need}.")
    functional = kind == "connectivity" and spec["content"] != "structural"
    if kind != "distances":
        default = "log-euclidean" if functional else "frobenius"
        spec["distance"] = metric_name(spec.get("distance", default))
        if spec["distance"] == "log-euclidean" and not functional:
            raise InputError("the log-Euclidean distance needs functional connectivity.")
    _check_reading(spec)


def _complete_fusion(spec: dict[str, Any], groups: dict[str, list[str]]) -> None:
    fusion = spec["fusion"]
    names = _members(fusion.get("modalities"), groups)
    given = [name for name in names if spec["modalities"][name]["kind"] == "distances"]
    if given and "modalities" in fusion:
        raise InputError(f"'{given[0]}' is a table of distances, and fusion needs features.")
    fusion["modalities"] = [name for name in names if name not in given]
    if len(fusion["modalities"]) < 2:
        raise InputError("it needs two or more modalities that have features.")
    if (
        spec["inference"] == "published"
        and fusion["phenotypes"]
        and fusion.keys() & {"strata", "family"}
    ):
        raise InputError(
            "the published MANCOVA cannot honour strata or family. Use robust inference."
        )
    if any(figure["component"] > fusion["components"] for figure in fusion["figures"]):
        raise InputError(f"figures: there are only {fusion['components']} components.")


def _split_items(spec: dict[str, Any]) -> dict[str, list[str]]:
    """Make each EMA item a modality. Returns the modalities that each name stands for."""
    modalities: dict[str, Any] = {}
    groups: dict[str, list[str]] = {}
    for name, modality in spec["modalities"].items():
        parts = {name: modality}
        if modality["kind"] == "ema":
            parts = {f"{name}.{item}": modality | {"items": [item]} for item in modality["items"]}
        modalities |= parts
        groups |= {name: list(parts)} | {part: [part] for part in parts}
    spec["modalities"] = modalities
    return groups


def _members(names: list[str] | None, groups: dict[str, list[str]]) -> list[str]:
    names = list(groups) if names is None else names
    if unknown := [name for name in names if name not in groups]:
        raise InputError(*(f"there is no modality '{n}'. {suggestion(n, groups)}" for n in unknown))
    if not names:
        raise InputError("list at least one modality.")
    return list(dict.fromkeys(member for name in names for member in groups[name]))

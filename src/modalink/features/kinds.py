"""The module that handles each kind of modality.

A module for cohort files has `load(files, roster, spec) -> FeatureSet`. One for subjects' own
files has `read(inputs, spec) -> Record` and `assemble(records, spec, path) -> FeatureSet`.
"""

from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

IMAGE_KINDS = ("volume", "alff")


def module_name(spec: Mapping[str, Any]) -> str:
    kind = "subject_table" if spec["kind"] == "table" and spec["per_subject"] else spec["kind"]
    return f"modalink.features.{'volume' if kind == 'alff' else kind}"


def kind_of(spec: Mapping[str, Any]) -> ModuleType:
    """Imported by name, so that a job loads, and is rerun for, only the kind that it reads."""
    return import_module(module_name(spec))

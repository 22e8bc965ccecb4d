"""Cortical surface maps, with the hemispheres joined."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from modalink.features.featureset import FeatureSet
from modalink.features.missing import resolve_missing
from modalink.features.records import Record, require_same, stacked
from modalink.readers.surface import read_surface


def read(inputs: Mapping[str, Any], spec: Mapping[str, Any]) -> Record:
    maps = [read_surface(Path(file), spec.get("map")) for file in inputs["files"]]
    details = {
        "mesh": " + ".join(each.mesh for each in maps),
        "parts": [{"format": each.format, "size": len(each.values)} for each in maps],
    }
    return Record(np.concatenate([each.values for each in maps]), details)


def assemble(records: Mapping[str, Record], spec: Mapping[str, Any], path: Path) -> FeatureSet:
    meshes = [record.details["mesh"] for record in records.values()]
    remedy = "Resample all subjects to one template, such as fsaverage5."
    require_same(records, meshes, "mesh", remedy)
    first = next(iter(records.values())).details
    parts = [part | {"like": f} for part, f in zip(first["parts"], first["files"], strict=True)]
    layout, notes = {"surfaces": parts}, [f"Mesh: {meshes[0]}."]
    features = FeatureSet(list(records), stacked(records, path), spec["distance"], layout, notes)
    return resolve_missing(features, spec["missing"])

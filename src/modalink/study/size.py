"""The least memory that a study's largest step takes, known before the long work."""

from collections.abc import Mapping
from contextlib import suppress
from math import prod
from pathlib import Path

import numpy as np

from modalink.cohort.design import Design
from modalink.distance.metrics import EUCLIDEAN_METRICS
from modalink.distance.modality import Modality
from modalink.features.featureset import FeatureSet
from modalink.features.kinds import IMAGE_KINDS, kind_of
from modalink.fusion.blocks import Blocks
from modalink.fusion.gram import gram_bytes
from modalink.inference.battery import battery_bytes
from modalink.inference.settings import Settings
from modalink.problems import InputError
from modalink.readers.volume import read_header
from modalink.study.plan import ModalityPlan, Plan

_MANY_SUBJECTS = 2000  # fewer fit any machine, and no file is read for them
_BRAIN_SHARE = 0.1  # of an image's voxels; grey-matter masks hold about a fifth


def largest_step(
    plan: Plan, tables: Mapping[str, FeatureSet], designs: Mapping[str, Design], fused: int
) -> tuple[float, str]:
    """The bytes, and the step's name. `tables` are the modalities that have been read whole."""
    spec, steps = plan.study.spec, [(0.0, "")]
    if len(plan.subjects.covariates.ids) < _MANY_SUBJECTS:
        return steps[0]
    widths = {
        name: tables[name].values.shape[1] if name in tables else _width(modality)
        for name, modality in plan.modalities.items()
    }

    def outline(name: str, n: int) -> Modality:
        euclidean = spec["modalities"][name].get("distance") in EUCLIDEAN_METRICS
        values = np.broadcast_to(np.float32(0), (n, widths[name]))
        return Modality(values, np.arange(n), euclidean and widths[name] < n, euclidean)

    for test, design in designs.items():
        outlines = [outline(name, design.model.n) for name in spec["tests"][test]["modalities"]]
        needed = battery_bytes(outlines, design.model, Settings(**plan.study.settings))
        steps.append((needed, f"test {test}, of {design.model.n:,} subjects,"))
    if fused:
        outlines = [outline(name, fused) for name in spec["fusion"]["modalities"]]
        needed = sum(gram_bytes(Blocks(each.values, each.rows)) for each in outlines)
        steps.append((needed, f"the fusion of {fused:,} subjects"))
    return max(steps)


def _width(modality: ModalityPlan) -> int:
    """About how many features there are, from the first subject who can be used."""
    spec = modality.spec
    for inputs in list(modality.inputs.values())[:10]:
        with suppress(InputError):  # the run reports it, together with any others
            if spec["kind"] in IMAGE_KINDS:
                grid = read_header(Path(inputs["files"][0]), series=spec["kind"] == "alff").grid
                target = grid.with_voxel_size(spec["voxel_size"]) if "voxel_size" in spec else grid
                return max(1, int(_BRAIN_SHARE * prod(target.shape)))
            if not (record := kind_of(spec).read(inputs, spec)).left_out:
                is_matrix = spec["kind"] == "connectivity"
                return record.values.shape[1] ** 2 // 2 if is_matrix else record.values.size
    return 1

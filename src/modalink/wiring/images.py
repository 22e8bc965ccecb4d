"""The files and parameters of the jobs that turn images into voxels."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from modalink.features.volume import grid_fields
from modalink.naming import slug
from modalink.readers.volume import read_header
from modalink.wiring.digests import stamped, stamps

if TYPE_CHECKING:
    from modalink.wiring.study import StudyJobs

TISSUE = ".tissue"  # marks the maps that a modality's mask is made from, if not its own


class ImageJobs:
    def __init__(self, jobs: "StudyJobs") -> None:
        self.jobs = jobs

    @cached_property
    def grids(self) -> dict[str, Any]:
        """Each image modality's own grid, from its first file."""
        plans = {
            key: self.jobs.modality(key) for key in self.jobs.modalities if self.jobs.is_image(key)
        }
        files = {
            key: Path(next(iter(plan.inputs.values()))["files"][0]) for key, plan in plans.items()
        }
        return {
            key: read_header(files[key], series=plan.spec["kind"] == "alff").grid
            for key, plan in plans.items()
        }

    def target(self, key: str) -> list[Any]:
        """The study's one grid: a saved model's, or else that of its first image modality."""
        spec, grid = self.jobs.modality(key).spec, next(iter(self.grids.values()))
        if "model" in spec["mask"]:
            return spec["mask"]["grid"]
        return grid_fields(
            grid.with_voxel_size(spec["voxel_size"]) if "voxel_size" in spec else grid
        )

    def mask_files(self, key: str) -> list[str]:
        mask = self.jobs.modality(key).spec["mask"]
        return self.jobs.arrays("masks", [slug(mask["from"]) if "from" in mask else key])

    def mask_inputs(self, key: str) -> list[str]:
        mask = self.jobs.modality(key).spec["mask"]
        return self.jobs.arrays("means", [key + TISSUE * ("maps" in mask)] * ("threshold" in mask))

    def masking(self, key: str) -> dict[str, Any]:
        plan = self.jobs.modality(key)
        files = [file for file in (plan.mask_file, plan.spec["mask"].get("model")) if file]
        task = {
            "name": self.jobs.modality_name(key),
            "threshold": plan.spec["mask"].get("threshold"),
        }
        return task | {
            "files": files,
            "stamps": stamps(files),
            "is_model": "model" in plan.spec["mask"],
        }

    def batch_means(self, key: str) -> list[str]:
        batches = self.jobs.batches[key.removesuffix(TISSUE)]
        return self.jobs.arrays("batch_means", [f"{key}/{batch}" for batch in batches])

    def stored_maps(self, key: str, batch: str) -> list[str]:
        return self.jobs.arrays("records", [f"{key}/{batch}"] * self.is_alff(key))

    def is_alff(self, key: str) -> bool:
        return not key.endswith(TISSUE) and self.jobs.modality(key).spec["kind"] == "alff"

    def maps(self, key: str, batch: str) -> dict[str, Any]:
        """What a job needs to get at one batch's unsmoothed maps."""
        plan = self.jobs.modality(own := key.removesuffix(TISSUE))
        source = plan.inputs if key == own else plan.mask_maps
        spec = {"kind": "alff" if self.is_alff(key) else "volume", "missing": plan.spec["missing"]}
        return {"spec": spec} | stamped(
            {name: source[name] for name in self.jobs.batches[own][batch]}
        )

    def map_bytes(self, key: str) -> float:
        x, y, z = self.grids[key.removesuffix(TISSUE)].shape
        return 4 * x * y * z

    def voxel_bytes(self, key: str, batch: str) -> float:
        x, y, z = self.target(key)[0]
        return 20 * self.map_bytes(key) + 4 * x * y * z * self.batch_size(key, batch)

    def batch_size(self, key: str, batch: str) -> int:
        return len(self.jobs.batches[key.removesuffix(TISSUE)][batch])

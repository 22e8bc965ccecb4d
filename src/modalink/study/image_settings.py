"""The masks and the one grid of a study's image modalities."""

from typing import Any

from modalink.features.kinds import IMAGE_KINDS
from modalink.problems import InputError, Problems, listing, suggestion


def resolve_images(modalities: dict[str, dict[str, Any]]) -> None:
    """Point each borrowed mask at the modality that makes it, and give all one voxel size."""
    images = {name: spec for name, spec in modalities.items() if spec["kind"] in IMAGE_KINDS}
    problems = Problems()
    for name, spec in images.items():
        with problems.collect(f"{name}: mask"):
            _check_mask(spec)
            owner, visited = name, {name}
            while source := images[owner].get("mask", {}).get("from"):
                if source not in images:
                    raise InputError(
                        f"'{source}' is no image modality. {suggestion(source, images)}"
                    )
                if source in visited:
                    raise InputError("`from` leads in a circle. Give one modality its own mask.")
                visited.add(owner := source)
            if owner != name:
                spec["mask"] = {"from": owner}
    sizes = sorted({spec["voxel_size"] for spec in images.values() if "voxel_size" in spec})
    if len(sizes) > 1:
        problems.add(f"a study has one grid, so one `voxel_size`, not {listing(sizes)}.")
    problems.raise_any()
    for spec in images.values() if sizes else ():
        spec["voxel_size"] = sizes[0]


def _check_mask(spec: dict[str, Any]) -> None:
    keys = set(spec.get("mask", ()))
    if keys not in ({"path"}, {"from"}, {"threshold"}, {"threshold", "maps"}):
        raise InputError("give one of `path`, `from`, or `threshold` (with or without `maps`).")
    if keys == {"threshold"} and spec["kind"] == "alff":
        raise InputError("ALFF is no tissue probability. Name the tissue `maps`, or use `from`.")
    if "{subject}" not in spec["mask"].get("maps", "{subject}"):
        raise InputError("`maps` needs {subject}. For one image, use `path`.")

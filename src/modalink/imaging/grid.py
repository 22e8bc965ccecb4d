"""Where an image's voxels lie."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from modalink.arrays import Floats
from modalink.problems import InputError, listing

_SAME_MM = 0.01  # programs round the affine differently
_VOXEL_SIZES_MM = (0.01, 100)


@dataclass(frozen=True, eq=False)
class Grid:
    shape: tuple[int, ...]  # three axes
    affine: Floats  # (4, 4), from voxel indices to mm

    def __str__(self) -> str:
        sizes = " × ".join(f"{size:.4g}" for size in self.voxel_sizes)
        origin = ", ".join(f"{value:.5g}" for value in self.affine[:3, 3])
        directions = self.affine[:3, :3].T
        axes = "".join(
            ("LPI", "RAS")[int(each[axis] > 0)][axis]
            for each, axis in zip(directions, np.abs(directions).argmax(axis=1), strict=True)
        )
        return f"{' × '.join(map(str, self.shape))} voxels of {sizes} mm, {axes}, from ({origin})"

    @property
    def voxel_sizes(self) -> Floats:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    def matches(self, other: "Grid") -> bool:
        """Whether each voxel lies at the same place in both."""
        corners = np.array(list(product(*((0, size) for size in self.shape), [1])))
        apart = np.abs(corners @ (self.affine - other.affine).T).max()
        return tuple(self.shape) == tuple(other.shape) and bool(apart < _SAME_MM)

    def with_voxel_size(self, size: float) -> "Grid":
        """Cubic voxels of `size` mm over the same field, with the same axes and first voxel."""
        if not _VOXEL_SIZES_MM[0] <= size <= _VOXEL_SIZES_MM[1]:
            raise InputError(f"voxel_size is {size:g}. Give it in mm, such as 3.")
        steps = size / self.voxel_sizes
        counts = np.floor((np.array(self.shape) - 1) / steps + 1e-4).astype(int) + 1
        return Grid(tuple(counts.tolist()), self.affine * np.append(steps, 1))


def common_grid(grids: Mapping[str, Grid]) -> Grid:
    """The grid that the named images share; those that differ from the majority are refused."""
    groups: list[list[str]] = []
    for name, grid in grids.items():
        group = next((group for group in groups if grid.matches(grids[group[0]])), [])
        if not group:
            groups.append(group)
        group.append(name)
    usual, *others = sorted(groups, key=len, reverse=True)
    if others:
        raise InputError(
            *(
                f"{listing(names)}: in a different space ({grids[names[0]]}) from "
                f"{listing(usual, 1)} ({grids[usual[0]]}). Register and resample all the images "
                "of a modality to one template."
                for names in others[:10]
            ),
            *([f"and {len(others) - 10} more spaces."] if len(others) > 10 else []),
        )
    return grids[usual[0]]

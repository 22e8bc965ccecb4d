"""One fit of the reduction and IVA to some of the subjects."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from modalink.arrays import Floats, Mask
from modalink.fusion.gram import Gram
from modalink.fusion.optimiser import Convergence
from modalink.fusion.reduction import Training, principal_axes
from modalink.fusion.separation import independent_components, independent_vectors
from modalink.fusion.settings import FusionSettings
from modalink.problems import Problems

POOLED = "all"  # names the spectrum of the modalities together


@dataclass(frozen=True)
class Decomposition:
    members: Mask  # the training subjects
    sources: Floats  # (K, C, subjects), for held-out subjects too
    duals: Floats  # (K, C, subjects); times the normalised features, the features' unmixing
    spectra: dict[str, Floats]
    convergence: Convergence


def decompose(
    grams: Mapping[str, Gram], training: Training, settings: FusionSettings
) -> Decomposition:
    """Robust: each modality's own PCA, then IVA. Published: MGPCA, then ICA, then IVA."""
    count, members = settings.components, training.members
    extra = max(count, 10) if members.all() else 0
    groups = {name: [gram] for name, gram in grams.items()}
    problems, axes = Problems(), {}
    for name, group in groups.items() if settings.robust else [(POOLED, list(grams.values()))]:
        with problems.collect(f"modality {name}" if settings.robust else None):
            axes[name] = principal_axes(group, training, count, extra)
    problems.raise_any()

    if settings.robust:
        duals = np.stack([each.vectors for each in axes.values()])
        start = None
    else:
        vectors, shares = axes[POOLED]
        duals = np.stack([vectors / shares[:count]] * len(grams))
        common = vectors[members].T * np.sqrt(members.sum() - 1)
        start = np.stack([independent_components(np.ascontiguousarray(common))] * len(grams))
    images = (gram.times(dual) for gram, dual in zip(grams.values(), duals, strict=True))
    scores = np.stack([training.adjusted(image).T for image in images])
    unmixing, convergence = independent_vectors(
        scores.compress(members, axis=2), start, settings.max_iterations
    )
    spectra = {name: each.shares for name, each in axes.items()}
    return Decomposition(members, unmixing @ scores, unmixing @ duals.mT, spectra, convergence)

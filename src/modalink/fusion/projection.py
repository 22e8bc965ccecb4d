"""What a fit keeps of one modality: enough to score new subjects and to draw its maps."""

from dataclasses import dataclass

import numpy as np

from modalink.arrays import Floats
from modalink.fusion.blocks import Blocks
from modalink.fusion.normalisation import Scaling


@dataclass(frozen=True)
class Projection:
    scaling: Scaling
    effects: Floats  # (q, features): the training means and confound effects
    unmixing: Floats  # (components, features)
    maps: Floats  # (components, features), by back-reconstruction

    def sources(self, features: Blocks, design: Floats) -> Floats:
        """(subjects, components), for subjects with the confound columns `design`."""
        sources = np.zeros((features.n, len(self.unmixing)))
        for span, block in self.scaling.apply(features, self.scaling.levels(features)):
            sources += (block - design @ self.effects[:, span]) @ self.unmixing[:, span].T
        return sources

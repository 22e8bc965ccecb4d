"""Head motion between volumes."""

import numpy as np

from modalink.arrays import Floats

HEAD_RADIUS_MM = 50


def framewise_displacement(motion: Floats) -> Floats:
    """Power's displacement in mm, for each volume after the first.

    `motion` is (volumes, 6): three translations in mm, then three rotations in radians.
    """
    steps = np.abs(np.diff(motion, axis=0))
    return steps[:, :3].sum(axis=1) + HEAD_RADIUS_MM * steps[:, 3:].sum(axis=1)

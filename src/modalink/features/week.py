"""The average week of a recording."""

import numpy as np

from modalink.arrays import Floats, Integers


def mean_by(slots: Integers, values: Floats, size: int) -> Floats:
    """The mean of the observed `values` in each slot, NaN where there are none."""
    seen = ~np.isnan(values)
    counts = np.bincount(slots[seen], minlength=size)
    totals = np.bincount(slots[seen], values[seen], minlength=size)
    return totals / np.where(counts > 0, counts, np.nan)


def filled_week(week: Floats) -> Floats:
    """Each gap takes the subject's own mean at that time of day, or else their overall mean."""
    if not np.isnan(week).any():
        return week
    per_day = len(week) // 7
    usual = mean_by(np.arange(len(week)) % per_day, week, per_day)
    usual[np.isnan(usual)] = np.nanmean(week)
    return np.where(np.isnan(week), np.tile(usual, 7), week)

"""Permutation and parametric tests on kernels.

Arrays lead with an axis of data sets, so that one cohort, its subsamples and simulated data
all take the same path.
"""

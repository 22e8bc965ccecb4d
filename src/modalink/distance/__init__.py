"""Distances between subjects, and the centred kernels that they define."""

"""Linked components of several modalities, and their tests against phenotypes, on arrays."""

"""Subjects, their covariates, and the designs that terms make of them."""

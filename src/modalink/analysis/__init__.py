"""One distance regression on one cohort: its test, follow-ups and subsamples."""

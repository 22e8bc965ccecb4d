"""The two ways in which `ml.mancova` tests sources against phenotypes."""

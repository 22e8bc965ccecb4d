"""Brain images as arrays on a grid: smoothing, masks, ALFF and nuisance measures."""

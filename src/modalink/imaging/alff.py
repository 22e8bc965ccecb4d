"""The amplitude of low-frequency fluctuations, from a series that arrives in pieces."""

from collections.abc import Iterable

import numpy as np

from modalink.arrays import Floats, Integers, Mask
from modalink.imaging.masks import require_observed, require_voxels
from modalink.problems import InputError, suggestion

BAND_HZ = (0.01, 0.08)
MEASURES = ("amplitude", "power")
_TILE = 2048  # voxels whose values and sums stay in the cache
_UNIT_VARIANCE = 0.01


def band_bins(volumes: int, tr: float, band: tuple[float, float] = BAND_HZ) -> Integers:
    """The Fourier bins in `band`, edges included. Refuses a series that cannot measure it."""
    low, high = band
    if not 0 <= low < high:
        raise InputError(f"the band is {low:g} to {high:g} Hz. Give the lower edge first.")
    if high * tr > 0.5 + 1e-6:
        raise InputError(
            f"a TR of {tr:g} s cannot measure frequencies above {0.5 / tr:.3g} Hz, and the band "
            f"reaches {high:g} Hz. Check the TR, or lower the band."
        )
    bins, seconds = np.arange(1, volumes // 2 + 1), volumes * tr
    bins = bins[(bins >= low * seconds - 1e-4) & (bins <= high * seconds + 1e-4)]
    if not len(bins):
        raise InputError(
            f"{volumes} volumes at a TR of {tr:g} s are too short to hold a frequency from "
            f"{low:g} to {high:g} Hz. Check the TR, or leave the run out."
        )
    return bins


def alff(
    chunks: Iterable[Floats],
    volumes: int,
    tr: float,
    *,
    measure: str = "amplitude",
    band: tuple[float, float] = BAND_HZ,
) -> Floats:
    """The ALFF map (x, y, z) of consecutive `chunks` (x, y, z, t) that hold `volumes` in all.

    With X the Fourier transform of the linearly detrended series, "amplitude" is the mean of
    2|X|/N over the band, and "power" is the band's share of the variance, Σ 2|X|²/N².
    Only the band's coefficients are kept, so memory does not grow with the series.
    """
    if measure not in MEASURES:
        raise InputError(f"measure cannot be '{measure}'. {suggestion(measure, MEASURES)}")
    bins = band_bins(volumes, tr, band)
    sums, squares, shape = _project(chunks, _basis(volumes, bins))
    _require_unscaled(squares / volumes - (sums[-1] / volumes) ** 2, volumes)
    np.square(sums, out=sums)
    energy = sums[: len(bins)]
    energy += sums[len(bins) : -1]
    if measure == "amplitude":
        values = np.sqrt(energy, out=energy).mean(axis=0)
    else:
        values = np.where(2 * bins == volumes, 0.25, 0.5).astype(np.float32) @ energy
    return values.reshape(shape, order="F")


def mean_normalised(alff_map: Floats, mask: Mask) -> Floats:
    """mALFF: the map divided by its mean inside the brain `mask`."""
    require_voxels(mask)
    require_observed(alff_map, mask)
    if not (mean := float(alff_map[mask].mean(dtype=np.float64))):
        raise InputError("the series is constant inside the mask. Check the file and the mask.")
    return alff_map / mean


def _basis(volumes: int, bins: Integers) -> Floats:
    """Rows that give 2X/N of the detrended series, real then imaginary, and then its sum."""
    time = np.arange(volumes)
    angles = 2 * np.pi * np.outer(bins, time) / volumes
    waves = np.vstack([np.cos(angles), np.sin(angles)]) * 2 / volumes
    trend = time - time.mean()
    waves -= np.outer(waves @ trend, trend / (trend @ trend))
    return np.vstack([waves, np.ones(volumes)]).astype(np.float32)


def _project(chunks: Iterable[Floats], basis: Floats) -> tuple[Floats, Floats, tuple[int, ...]]:
    """Each voxel's products with `basis` and its sum of squares, about its first value."""
    done = 0
    for chunk in chunks:
        series = chunk.T.reshape(chunk.shape[-1], -1)
        if not done:
            first = series[0].astype(np.result_type(series, np.float32))
            sums = np.zeros((len(basis), len(first)), dtype=np.float32)
            squares = np.zeros(len(first))
        weights = basis[:, done : done + len(series)]
        done += len(series)
        if done > basis.shape[1]:
            break
        with np.errstate(invalid="ignore"):
            for start in range(0, len(first), _TILE):
                tile = slice(start, start + _TILE)
                values = (series[:, tile] - first[tile]).astype(np.float32, copy=False)
                if (energy := np.einsum("tv,tv->v", values, values)).any():
                    squares[tile] += energy
                    sums[:, tile] += weights @ values
    if done != basis.shape[1]:
        raise InputError(f"the series does not have the {basis.shape[1]} volumes expected.")
    return sums, squares, chunk.shape[:-1]


def _require_unscaled(variance: Floats, volumes: int) -> None:
    varying = variance[variance > 0]
    for unit in (1, (volumes - 1) / volumes):
        if np.count_nonzero(np.abs(varying - unit) < _UNIT_VARIANCE) > 0.9 * len(varying):
            raise InputError(
                "every voxel's series has been scaled to unit variance, so its amplitude means "
                "nothing. Use the series from before that step."
            )

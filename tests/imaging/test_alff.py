import nibabel
import numpy as np
import pytest
from scipy import signal, stats

from modalink.imaging.alff import alff, mean_normalised
from modalink.problems import InputError
from modalink.readers.timing import repetition_time
from modalink.readers.volume import read_header, read_mask, read_series


def test_a_sinusoid_in_the_band_counts_and_drift_and_fast_waves_do_not():
    time = 2.0 * (np.arange(200) - 99.5)  # cosines about the middle have no linear trend
    slow, fast = (np.cos(2 * np.pi * hz * time) for hz in (0.05, 0.2))
    series = np.array([3 * slow, 3 * slow + 1e4 + 0.1 * time + 5 * fast, 5 * fast])
    chunks = np.array_split(series.reshape(3, 1, 1, 200), 7, axis=3)
    bins = 29  # 0.01 to 0.08 Hz in steps of 1/400, both edges included
    assert np.allclose(alff(chunks, 200, 2).ravel(), [3 / bins, 3 / bins, 0], atol=1e-5)
    assert np.allclose(alff(chunks, 200, 2, measure="power").ravel(), [4.5, 4.5, 0], atol=1e-4)


@pytest.mark.parametrize("name", ["bold_25mm.nii.gz", "bold_1slice.nii.gz"])
def test_haxby_equals_scipy(data, name):
    path = data / "haxby_bold/run001" / name
    volumes, tr = read_header(path, series=True).volumes, repetition_time(path)
    assert (volumes, tr) == (121, 2.5)
    series = nibabel.load(path).get_fdata()
    hz, power = signal.periodogram(series, 1 / tr, detrend="linear", scaling="spectrum")
    power = power[..., (hz >= 0.01) & (hz <= 0.08)]
    for measure, expected in [("power", power.sum(-1)), ("amplitude", np.sqrt(2 * power).mean(-1))]:
        found = alff(read_series(path), volumes, tr, measure=measure)
        assert np.allclose(found, expected, rtol=1e-4, atol=1e-6)


def test_malff_has_mean_1_in_the_brain(data):
    mask, _ = read_mask(data / "haxby_bold/brain_mask_25mm.nii.gz")
    values = alff(read_series(data / "haxby_bold/run001/bold_25mm.nii.gz"), 121, 2.5)
    assert mean_normalised(values, mask)[mask].mean() == pytest.approx(1)


def test_refusals():
    series = np.random.default_rng(0).normal(100, 5, size=(4, 4, 4, 60))
    for arguments, message in [
        (([stats.zscore(series, axis=3)], 60, 2), "unit variance"),
        (([stats.zscore(series, axis=3, ddof=1)], 60, 2), "unit variance"),
        (([series], 60, 8), "cannot measure frequencies above 0.0625"),
        (([series], 60, 0.1), "too short"),
        (([series], 61, 2), "61 volumes expected"),
    ]:
        with pytest.raises(InputError, match=message):
            alff(*arguments)

import gzip
import json

import nibabel
import numpy as np
import pandas as pd
import pytest

from modalink.imaging.motion import framewise_displacement
from modalink.problems import InputError
from modalink.readers.motion import read_motion
from modalink.readers.timing import repetition_time
from modalink.readers.volume import read_header, read_mask, read_series, read_volume

SERIES = np.random.default_rng(0).normal(100, 5, size=(5, 6, 7, 70)).astype(np.float32)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
def test_values_equal_nibabels(write_image, name, dtype):
    path = write_image(SERIES, name, dtype=dtype)
    assert np.allclose(np.concatenate(list(read_series(path)), 3), nibabel.load(path).get_fdata())
    path = write_image(SERIES[..., :1], name, dtype=dtype)
    assert np.allclose(read_volume(path)[0], nibabel.load(path).get_fdata()[..., 0])


def test_big_endian_nifti2_in_metres_and_several_gzip_members(tmp_path):
    header = nibabel.Nifti2Header(endianness=">")
    header.set_xyzt_units("meter")
    raw = nibabel.Nifti2Image(SERIES[..., 0], np.diag([0.002] * 3 + [1]), header).to_bytes()
    (path := tmp_path / "a.nii.gz").write_bytes(gzip.compress(raw[:700]) + gzip.compress(raw[700:]))
    assert np.allclose(read_header(path).grid.voxel_sizes, 2)
    assert np.array_equal(read_volume(path)[0], SERIES[..., 0])


@pytest.mark.parametrize("name", ["cut.nii", "cut.nii.gz"])
def test_a_truncated_image_is_named_by_the_header_check(write_image, name):
    path = write_image(SERIES, name)
    path.write_bytes(path.read_bytes()[:-3000])
    for read in (lambda: read_header(path, series=True), lambda: list(read_series(path))):
        with pytest.raises(InputError, match=f"{name}: .*cut short"):
            read()


def test_unusable_images_are_refused(write_image, tmp_path):
    nibabel.Nifti1Image(SERIES[..., 0], None).to_filename(tmp_path / "lost.nii")
    for read, message in [
        (lambda: read_volume(write_image(SERIES)), "70 volumes"),
        (lambda: read_header(write_image(SERIES[..., 0]), series=True), "single volume"),
        (lambda: read_mask(write_image(0 * SERIES[..., 0])), "image.nii.gz: the mask is empty"),
        (lambda: read_header(tmp_path / "lost.nii"), "left and right"),
        (lambda: read_header(tmp_path / "absent.nii"), "no such file"),
    ]:
        with pytest.raises(InputError, match=message):
            read()


@pytest.mark.parametrize(
    ("header", "unit", "sidecar", "declared", "expected"),
    [
        (0.735, "sec", None, None, 0.735),
        (1500, "msec", None, None, 1.5),
        (0, "sec", 2, None, 2),
        (1, "sec", 1, None, 1),
        (1, "sec", 2, 2, 2),
        (1500, "sec", None, 1.5, 1.5),
        (1, "sec", None, None, "exactly 1 s"),
        (1500, "sec", None, None, "1500 s, which is implausible"),
        (2, "msec", None, None, "implausible"),
        (0, "sec", None, None, "neither"),
        (1, "sec", 2, None, "2 s in image.json, but 1 s in the header"),
        (2, "sec", 2, 3, "`tr` is 3 s"),
        (2, "sec", None, 2000, "implausible"),
        (2, "sec", "2", None, "unquoted"),
    ],
)
def test_repetition_time(write_image, header, unit, sidecar, declared, expected):
    path = write_image(SERIES, tr=header, units=("mm", unit))
    if sidecar:
        path.with_name("image.json").write_text(json.dumps({"RepetitionTime": sidecar}))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            repetition_time(path, declared)
    else:
        assert repetition_time(path, declared) == expected


def test_a_sidecar_is_inherited_within_a_bids_data_set(write_image, tmp_path):
    path = write_image(SERIES, "sub-1/func/sub-1_task-rest_bold.nii.gz", tr=0)
    (tmp_path / "dataset_description.json").write_text("{}")
    (tmp_path / "task-rest_bold.json").write_text('{"RepetitionTime": 0.8}')
    (tmp_path / "task-faces_bold.json").write_text('{"RepetitionTime": 3}')
    assert repetition_time(path) == 0.8
    (tmp_path / "sub-1/sub-1_task-rest_bold.json").write_text('{"RepetitionTime": 0.9}')
    assert repetition_time(path) == 0.9


def test_volume_timing_gives_a_tr_only_if_it_is_even(write_image):
    path = write_image(SERIES, tr=2)
    path.with_name("image.json").write_text('{"VolumeTiming": [1, 3, 5]}')
    assert repetition_time(path) == 2
    path.with_name("image.json").write_text('{"VolumeTiming": [1, 3, 9]}')
    with pytest.raises(InputError, match="unevenly spaced"):
        repetition_time(path)


def test_the_unused_bits_of_the_units_are_ignored(write_image):
    path = write_image(SERIES, "image.nii", tr=1500, units=("mm", "msec"))
    stored = bytearray(path.read_bytes())
    stored[123] |= 0xC0
    path.write_bytes(stored)
    assert repetition_time(path) == 1.5


def test_another_compression_is_not_read_as_voxels(write_image):
    with pytest.raises(InputError, match="plain or gzipped"):
        repetition_time(write_image(SERIES, "image.nii.bz2", tr=2))


def test_displacement_equals_fsls(data):
    motion = read_motion(data / "nipype_samples/fsl_mcflirt_movpar.txt", "fsl", volumes=365)
    expected = np.loadtxt(data / "nipype_samples/fsl_motion_outliers_fd.txt")
    assert np.abs(framewise_displacement(motion) - expected).max() < 1e-6


@pytest.mark.parametrize("pattern", ["sub-0001*.tsv", "sub-0002*.tsv.gz"])
def test_displacement_equals_fmripreps(data, pattern):
    path = next((data / "fmriprep_confounds").glob(pattern))
    expected = pd.read_csv(path, sep="\t")["framewise_displacement"][1:]
    assert np.abs(framewise_displacement(read_motion(path, "fmriprep")) - expected).max() < 1e-6


@pytest.mark.parametrize(
    ("layout", "text"),
    [
        ("fsl", "0 0 0 0 0 0  \n0.01  0 0 -1.0e+00 0 0  \n"),
        ("SPM", "  0 0 0 0 0 0\r\n  -1 0 0 0.01 0 0\r\n"),
        ("spm", "0;0;0;0;0;0\n-1,0;0;0;0,01;0;0\n"),
        ("afni", "# roll pitch yaw dS dL dP\n0 0 0 0 0 0\n0.5729578 0 0 -1 0 0\n"),
        (
            "fmriprep",
            "FD\tX\tY\tZ\tRotX\tRotY\tRotZ\nn/a\t0\t0\t0\t0\t0\t0\n9\t-1\t0\t0\t0.01\t0\t0\n",
        ),
    ],
)
def test_each_format_gives_the_same_displacement(tmp_path, layout, text):
    (path := tmp_path / "motion.txt").write_text(text)
    assert framewise_displacement(read_motion(path, layout)) == pytest.approx([1.5])


@pytest.mark.parametrize(
    ("layout", "text", "message"),
    [
        ("fsl", "0 0 0 0 0 0\n" * 3, "3 row.s. of motion, but the series has 2 volumes"),
        ("fsl", "0 0 0 0 0 0\n0 0 0 0\n", "line 2 is not six numbers"),
        ("fsl", "0 0 0 0 0 0\n0 0 nan 0 0 0\n", "line 2 has 'nan'"),
        ("fsl", "0 0 0 0 0 0\n1 0 0 0 0 0\n", "turns by 57°"),
        ("fmriprep", "0 0 0 0 0 0\n" * 2, "lacks fMRIPrep's columns"),
    ],
)
def test_bad_motion_files_are_named(tmp_path, layout, text, message):
    (path := tmp_path / "motion.txt").write_text(text)
    with pytest.raises(InputError, match=f"motion.txt: .*{message}"):
        read_motion(path, layout, volumes=2)

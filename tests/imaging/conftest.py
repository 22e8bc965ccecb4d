from pathlib import Path

import nibabel
import numpy as np
import pytest


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the shared folder of real data is absent")
    return folder


@pytest.fixture
def write_image(tmp_path):
    def write(
        values, name="image.nii.gz", affine=None, *, tr=None, units=("mm", "sec"), dtype=None
    ):
        image = nibabel.Nifti1Image(values, np.eye(4) if affine is None else affine, dtype=dtype)
        image.header.set_xyzt_units(*units)
        if tr is not None:
            image.header["pixdim"][4] = tr
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        image.to_filename(path)
        return path

    return write

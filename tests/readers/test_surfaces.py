import nibabel
import numpy as np
import pytest
from support import one_modality

from modalink import InputError
from modalink.readers.surface import read_surface
from modalink.reporting.maps import write_map

MAPS = np.random.default_rng(0).random((2, 2, 50)).astype(np.float32)  # subject, side, vertex


def dscalar(path, values):
    models = nibabel.cifti2.BrainModelAxis.from_surface(np.arange(len(values)), 99, "CortexLeft")
    nibabel.Cifti2Image(values[None], (nibabel.cifti2.ScalarAxis(["m"]), models)).to_filename(path)


WRITERS = {
    ".mgz": lambda path, v: nibabel.MGHImage(v.reshape(-1, 1, 1), np.eye(4)).to_filename(path),
    ".folded.mgh": lambda path, v: nibabel.MGHImage(
        v.reshape(-1, 1, 2, order="F"), np.eye(4)
    ).to_filename(path),
    ".thickness": nibabel.freesurfer.write_morph_data,
    ".shape.gii": lambda path, v: nibabel.GiftiImage(
        darrays=[nibabel.gifti.GiftiDataArray(v)]
    ).to_filename(path),
    ".dscalar.nii": dscalar,
}
formats = pytest.mark.parametrize("suffix", WRITERS)


def load(folder, suffix, maps=MAPS, damage=None, **options):
    for name, sides in zip("ab", maps, strict=True):
        for side, values in zip(("lh", "rh"), sides, strict=True):
            WRITERS[suffix](folder / f"{name}.{side}{suffix}", values)
    if damage:
        damage(folder / f"b.rh{suffix}")
    paths = [f"{{subject}}.{side}{suffix}" for side in ("lh", "rh")]
    return one_modality(folder, ["a", "b"], kind="surface", path=paths, **options)


@formats
def test_hemispheres_are_joined_and_maps_go_back_to_their_places(tmp_path, suffix):
    maps = MAPS.copy()
    maps[0, 1, 3] = np.nan
    with pytest.raises(InputError, match="subjects a, in vertex 53"):
        load(tmp_path, suffix, maps)
    features = load(tmp_path, suffix, maps, missing="drop_features")
    np.testing.assert_array_equal(features.values, np.delete(MAPS.reshape(2, -1), 53, axis=1))
    write_map(tmp_path / "out" / "p", features.values[0], features.layout, fill=1, synthetic=False)
    (right,) = (tmp_path / "out").glob("p_2.*")
    np.testing.assert_array_equal(read_surface(right).values, np.nan_to_num(maps[0, 1], nan=1))


@formats
def test_a_truncated_file_is_named(tmp_path, suffix):
    with pytest.raises(InputError, match=rf"b\.rh{suffix}.*cut short"):
        load(tmp_path, suffix, damage=lambda path: path.write_bytes(path.read_bytes()[:-100]))


def test_unequal_meshes_are_refused(tmp_path):
    with pytest.raises(InputError, match="differ in their mesh"):
        load(tmp_path, ".mgz", [MAPS[0], MAPS[1, :, :40]])

"""Speed and memory of the image steps on one thread, on synthetic files, as a Markdown table.

python benchmarks/imaging.py
"""

import gzip
import tempfile
import tracemalloc
from pathlib import Path
from timeit import repeat

import nibabel
import numpy as np
from isal import igzip
from nilearn import datasets, image
from threadpoolctl import threadpool_limits

from modalink.imaging.alff import alff
from modalink.imaging.resampling import Resampler
from modalink.readers.volume import read_header, read_series, read_volume


def best(work, runs):
    return min(repeat(work, number=1, repeat=runs))


def grey_matter(path, rng):
    template = datasets.load_mni152_gm_template(resolution=1)
    values = template.get_fdata(dtype=np.float32)
    values *= rng.uniform(0.8, 1, values.shape)
    nibabel.Nifti1Image(values, template.affine).to_filename(path)
    target = read_header(path).grid.with_voxel_size(3)

    def ours():
        volume, grid = read_volume(path)
        return Resampler(grid, target, 10)(volume)

    def theirs():
        smooth = image.smooth_img(path, 10)
        return image.resample_img(smooth, target.affine, target.shape, "linear").get_fdata()

    own, peer, error = best(ours, 5), best(theirs, 3), np.abs(ours() - theirs()).max()
    print(
        f"| A 1 mm .nii.gz map: read, smooth, resample | {own:.3f} s against nilearn's "
        f"{peer:.3f} s: {peer / own:.1f}×; largest difference {error:.0e} | 3× "
        f"| {'yes' if peer >= 3 * own else 'NO'} |"
    )


def bold(path, rng, dtype, shape=(88, 88, 64), volumes=490):
    header = nibabel.Nifti1Image(np.zeros((*shape, 1), dtype), np.diag([2.4] * 3 + [1])).header
    header.set_data_shape((*shape, volumes))
    with igzip.open(path, "wb") as stream:
        header.write_to(stream)
        for _ in range(volumes):
            noise = rng.standard_normal(shape, dtype=np.float32)
            stream.write((1000 + 20 * noise).astype(dtype).tobytes())

    def decompress(library):
        with library.open(path) as stream:
            while stream.read(2**20):
                pass

    def ours():
        return alff(read_series(path), volumes, 0.735)

    own, zlib, isal = (
        best(ours, 2),
        best(lambda: decompress(gzip), 1),
        best(lambda: decompress(igzip), 2),
    )
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1] / 1e9
    tracemalloc.stop()
    print(
        f"| ALFF of 88 × 88 × 64 × 490, {dtype} | {own:.2f} s: {own / isal:.2f}× ISA-L's "
        f"decompression, {own / zlib:.2f}× zlib's; peak allocation {peak:.2f} GB | 2×; 1.5 GB "
        f"| {'yes' if own <= 2 * isal and peak <= 1.5 else 'NO'} |"
    )


if __name__ == "__main__":
    print("| case | measured | target | met |\n|---|---|---|---|")
    generator = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        grey_matter(Path(folder) / "gm.nii.gz", generator)
        for stored in ("float32", "int16"):
            bold(Path(folder) / "bold.nii.gz", generator, stored)

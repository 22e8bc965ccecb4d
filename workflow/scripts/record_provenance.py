"""Record the settings, seed, versions and input checksums behind a folder of results."""

import json
import platform
from importlib import import_module
from pathlib import Path

from _job import Job, run

from modalink.readers.files import checksums
from modalink.store import load_json

_PACKAGES = ("modalink", "numpy", "scipy", "pandas", "nibabel")


def main(job: Job) -> None:
    versions = {name: import_module(name).__version__ for name in _PACKAGES}
    sums = checksums(job.params.files)
    for path in job.input.get("features", ()):
        sums |= load_json(path)["checksums"]
    record = {
        "settings": job.params.settings,
        "versions": {"python": platform.python_version(), **versions, **job.params.versions},
        "sha256": dict(sorted(sums.items())),
    }
    Path(job.output[0]).write_text(json.dumps(record, indent=1), encoding="utf-8")


run(main)

"""What is read from one subject's files, and batches of such records."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from modalink.arrays import Floats
from modalink.features.featureset import FeatureSet
from modalink.features.kinds import kind_of
from modalink.problems import InputError, Problems, listing
from modalink.progress import progress
from modalink.readers.files import checksums
from modalink.store import load_array, save_array, save_rows


@dataclass(frozen=True)
class Record:
    values: Floats = field(default_factory=lambda: np.empty(0, dtype=np.float32))
    details: dict[str, Any] = field(default_factory=dict)
    left_out: str = ""  # the reason, if the subject cannot be used


def read_records(
    inputs: Mapping[str, Any], spec: Mapping[str, Any], read: Callable[..., Record] | None = None
) -> dict[str, Record]:
    """Read each subject's files, by their kind's `read`; all faulty ones are reported together."""
    read, problems, records = read or kind_of(spec).read, Problems(), {}
    with progress(len(inputs), "subjects") as advance:
        for subject, own in inputs.items():
            with problems.collect():
                record = read(own, spec)
                sums = record.details.get("checksums") or checksums(own["files"])
                source = {"files": own["files"], "checksums": sums}
                records[subject] = replace(record, details=record.details | source)
            advance(1)
    problems.raise_any()
    return records


def assemble_records(
    records: Mapping[str, Record], spec: Mapping[str, Any], path: Path
) -> FeatureSet:
    """The features, which stream into the array at `path` where their kind allows."""
    usable = {name: records[name] for name in sorted(records) if not records[name].left_out}
    left_out = [(name, record.left_out) for name, record in records.items() if record.left_out]
    if not usable:
        raise InputError(f"no subject is left; for {left_out[0][0]}: {left_out[0][1]}.")
    features: FeatureSet = kind_of(spec).assemble(usable, spec, path)
    sums = {file: sha for r in records.values() for file, sha in r.details["checksums"].items()}
    return replace(features, left_out=left_out + features.left_out, checksums=sums)


def stacked(records: Mapping[str, Record], path: Path) -> Floats:
    """The records' values as the rows of an array on disk."""
    return save_rows(path, (record.values for record in records.values()), len(records))


def require_same(
    records: Mapping[str, Record], values: Sequence[Any], what: str, remedy: str
) -> None:
    """Refuse the subjects whose value, one for each record, is not the usual one."""
    usual = Counter(values).most_common(1)[0][0]
    odd = [
        f"{record.details['files'][0]} has {str(value)[:80]}"
        for record, value in zip(records.values(), values, strict=True)
        if value != usual
    ]
    if odd:
        raise InputError(
            f"subjects differ in their {what}: most have {str(usual)[:80]}, but {listing(odd, 3)}. "
            f"{remedy}"
        )


def save_records(path: str | Path, records: Mapping[str, Record]) -> None:
    flat = [record.values.ravel() for record in records.values()]
    metadata = {name: [r.values.shape, r.details, r.left_out] for name, r in records.items()}
    save_array(path, np.concatenate([Record().values, *flat]), metadata)


def load_records(paths: Sequence[str]) -> dict[str, Record]:
    records = {}
    for path in paths:
        flat, metadata = load_array(path)
        for name, (shape, details, left_out) in metadata.items():
            values, flat = np.split(flat, [int(np.prod(shape))])
            records[name] = Record(values.reshape(shape), details, left_out)
    return records

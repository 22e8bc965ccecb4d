"""Tables of one subject each, such as FreeSurfer's .stats files: a row for each region."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from modalink.cohort.rows import as_covariates, included_rows, is_unnamed, row_ids
from modalink.features.columns import choose, finish_table, matching
from modalink.features.featureset import FeatureSet
from modalink.features.records import Record
from modalink.problems import InputError, listing, located
from modalink.readers.labels import name_key
from modalink.readers.table import read_table


def read(inputs: Mapping[str, Any], spec: Mapping[str, Any]) -> Record:
    values, names = [], []
    for number, path in enumerate(map(Path, inputs["files"]), start=1):
        table = read_table(path, spec, spec.get("id", ()))
        with located(path):
            is_stats = "StructName" in table.header
            if is_stats and "columns" not in spec:
                raise InputError(f"name the measure with `columns`: {listing(table.header, 12)}.")
            default = [table.column("StructName") if is_stats else 0]
            keys = [table.column(name) for name in spec.get("id", ())] or default
            regions = row_ids(table, keys)
            condition = (
                (spec["include"], as_covariates(table, regions)) if "include" in spec else None
            )
            rows, _ = included_rows(table, regions, condition, "")
            region_keys = [name_key(regions[row]) for row in rows]
            unwanted = {pattern: matching(pattern, region_keys) for pattern in spec["exclude"]}
            rows = np.delete(rows, [row for found in unwanted.values() for row in found])

            others = [i for i, c in enumerate(table.header) if i not in keys and not is_unnamed(c)]
            exclude = [pattern for pattern, found in unwanted.items() if not found]
            chosen, notes = choose([table.header[i] for i in others], spec.get("columns"), exclude)
            columns = [others[position] for position in chosen]
            values.append(table.numbers(rows, columns, ", or the column under `exclude`").ravel())
            # The label of a lone row is the subject's ID, not a region.
            prefix = f"{number}:" if len(inputs["files"]) > 1 else ""
            labels = [f"{regions[row]} " for row in rows] if len(regions) > 1 else [""] * len(rows)
            own = [f"{prefix}{label}{table.header[c]}" for label in labels for c in columns]
            if repeated := [name for name, count in Counter(own).items() if count > 1]:
                raise InputError(f"these occur twice: {listing(repeated)}. Set `id` or `include`.")
            names += own
    return Record(np.concatenate(values), {"names": names, "notes": notes})


def assemble(records: Mapping[str, Record], spec: Mapping[str, Any], path: Path) -> FeatureSet:
    """Features are matched by name; a region that a subject's file lacks is a missing value."""
    spellings = dict.fromkeys(name for r in records.values() for name in r.details["names"])
    keys = {name: name_key(name) for name in spellings}
    names = {key: name for name, key in reversed(keys.items())}
    places = {key: place for place, key in enumerate(dict.fromkeys(keys.values()))}
    values = np.full((len(records), len(places)), np.nan)
    for row, record in zip(values, records.values(), strict=True):
        row[[places[keys[name]] for name in record.details["names"]]] = record.values
    notes = next(iter(records.values())).details["notes"]
    layout = {"names": [names[key] for key in places]}
    return finish_table(FeatureSet(list(records), values, spec["distance"], layout, notes), spec)

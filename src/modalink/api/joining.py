"""Several tables of features, joined by subject ID."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from modalink.api.frames import as_frame, finite_values, require_same_numbering, subject_ids
from modalink.arrays import Floats, Integers
from modalink.cohort.ids import Exclusion, match_ids
from modalink.problems import InputError, Problems


@dataclass(frozen=True)
class FeatureTable:
    """Checked values (subjects, features), not copied if they are floats."""

    index: pd.Index
    columns: pd.Index
    values: Floats


def feature_tables(modalities: Mapping[str, Any], problems: Problems) -> dict[str, FeatureTable]:
    """The sound tables among `modalities`; the faults of the others go to `problems`."""
    if not isinstance(modalities, Mapping) or not modalities:
        raise InputError('give the modalities as a dict, such as {"gm": gm, "fa": fa}.')
    tables = {}
    for name, given in modalities.items():
        place = f"modality {name}"
        with problems.collect(place):
            frame = as_frame(given)
            with problems.collect(place):
                subject_ids(frame.index)
            tables[str(name)] = FeatureTable(frame.index, frame.columns, finite_values(frame))
    return tables


def join(indexes: Sequence[tuple[str, pd.Index]]) -> tuple[list[str], Integers, list[Exclusion]]:
    """The sorted IDs that all the named indexes share, their rows in each, and who is left out."""
    problems = Problems()
    reference = indexes[0][1]
    wanted = sorted(subject_ids(reference))
    offered, found = [], []
    for name, index in indexes:
        with problems.collect(name):
            require_same_numbering(reference, index)
            offered.append(subject_ids(index))
            found.append(match_ids(wanted, offered[-1]))
    problems.raise_any()
    rows = np.array(found)
    exclusions = [
        Exclusion(wanted[position], indexes[table][0], "no row in this table")
        for table, position in np.argwhere(rows < 0).tolist()
    ]
    strangers = {
        ids[row]
        for ids, taken in zip(offered, rows, strict=True)
        for row in np.setdiff1d(np.arange(len(ids)), taken)
    }
    exclusions += [Exclusion(each, indexes[0][0], "no row in this table") for each in strangers]
    shared = np.flatnonzero((rows >= 0).all(axis=0))
    if not len(shared):
        raise InputError("no subject has a row in every table. Check the IDs.")
    return [wanted[position] for position in shared], rows[:, shared], sorted(exclusions)


def exclusion_table(exclusions: Sequence[Exclusion]) -> pd.DataFrame:
    return pd.DataFrame(sorted(exclusions), columns=list(Exclusion._fields))

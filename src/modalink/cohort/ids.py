"""Joining by subject ID. IDs are text: 007 is not 7."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from modalink.arrays import Integers
from modalink.problems import InputError, listing
from modalink.readers.labels import folded

# Spreadsheets end in such rows, and they must not be analysed as people.
SUMMARY_ROWS = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
NOT_LISTED = "not among the included subjects"


class Exclusion(NamedTuple):
    """A row of exclusions.csv."""

    subject: str
    scope: str
    reason: str


def require_unique(ids: Sequence[str]) -> None:
    if len(set(ids)) < len(ids):
        repeated = [name for name, count in Counter(ids).items() if count > 1]
        raise InputError(
            f"duplicate IDs: {listing(repeated)}. Keep one row for each subject; for repeated "
            "visits, give each visit its own ID and name the person's column as `family`."
        )


def loose_id(name: str) -> str:
    """What IDs share if they differ only in case or in BIDS's "sub-"."""
    return folded(name).removeprefix("sub-")


def match_ids(wanted: Sequence[str], offered: Sequence[str]) -> Integers:
    """For each wanted ID its position among the unique `offered` ones, or -1."""
    if wanted and wanted == offered:
        return np.arange(len(wanted))
    places = {name: index for index, name in enumerate(offered)}
    found = np.array([places.pop(name, -1) for name in wanted], dtype=np.intp)
    unmatched = np.flatnonzero(found < 0).tolist()
    if unmatched and places:
        loose = {loose_id(name): index for name, index in places.items()}
        spellings = Counter(loose_id(name) for name in [*places, *(wanted[i] for i in unmatched)])
        for position in unmatched:
            if spellings[key := loose_id(wanted[position])] == 2:
                found[position] = loose.get(key, -1)
    if not (found >= 0).any():
        raise InputError(
            f"no IDs in common with the subjects table, which has {listing(wanted, 3)}; here "
            f"they are {listing(offered, 3) or 'absent'}. Check which column holds the IDs, and "
            "that leading zeros were kept."
        )
    return found


def unmatched(
    wanted: Sequence[str], offered: Sequence[str], found: Integers, scope: str
) -> list[Exclusion]:
    """The subjects whom `match_ids` did not find."""
    absent = [wanted[position] for position in np.flatnonzero(found < 0).tolist()]
    if not absent:
        return []
    spare = set(offered) - {offered[index] for index in found[found >= 0]}
    unpadded = {loose_id(name).lstrip("0"): name for name in sorted(spare)}
    exclusions = []
    for name in absent:
        similar = unpadded.get(loose_id(name).lstrip("0"))
        hint = f" ('{similar}' is another ID)" if similar else ""
        exclusions.append(Exclusion(name, scope, f"no data in this modality{hint}"))
    return exclusions


def merged(exclusions: Iterable[Exclusion]) -> list[Exclusion]:
    """Sorted and without repeats, nor the data of those whom the subjects table left out."""
    rows = set(exclusions)
    filtered = {loose_id(row.subject) for row in rows if row.scope == "subjects"}
    return sorted(r for r in rows if r.reason != NOT_LISTED or loose_id(r.subject) not in filtered)

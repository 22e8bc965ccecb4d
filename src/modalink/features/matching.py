"""Finding a study's subjects in a table of the whole cohort."""

from collections.abc import Mapping, Sequence

from modalink.cohort.ids import NOT_LISTED, loose_id, match_ids, require_unique, unmatched


def match_rows(
    ids: Sequence[str], roster: Mapping[str, str]
) -> tuple[dict[str, int], list[tuple[str, str]]]:
    """Each subject's position among `ids`, and who is on one side only, with the reason."""
    keys = list(roster.values())
    wanted = set(map(loose_id, keys))
    require_unique([name for name in ids if loose_id(name) in wanted])
    found = match_ids(keys, ids)
    positions = {s: row for s, row in zip(roster, found.tolist(), strict=True) if row >= 0}
    subject_of = dict(zip(keys, roster, strict=True))
    left_out = [(subject_of[e.subject], e.reason) for e in unmatched(keys, ids, found, "")]
    spare = sorted(set(range(len(ids))) - set(positions.values()))
    return positions, left_out + [(ids[row], NOT_LISTED) for row in spare]

"""Finding the files that a study's paths stand for."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from modalink.cohort.ids import loose_id
from modalink.problems import InputError, listing, suggestion
from modalink.readers.labels import folded

_TOKEN = re.compile(r"\d+|[^\W\d_]+|.")


@dataclass(frozen=True)
class Matches:
    files: dict[str, str]  # by subject
    unclaimed: list[str]  # names of files that fit the pattern but no subject


def cohort_files(folder: Path, pattern: str) -> list[str]:
    """The file at `pattern`, or those that its `*` matches."""
    found = _expand(folder, pattern)
    if not found:
        path = folder / _normal(pattern)
        beside = os.listdir(path.parent) if path.parent.is_dir() else []  # noqa: PTH208
        hint = suggestion(path.name, beside) if beside else "Paths are relative to the study file."
        raise InputError(f"{path}: there is no such file. {hint}")
    return [str(folder / name) for name in found]


def subject_files(folder: Path, pattern: str, roster: Mapping[str, str]) -> Matches:
    """Each subject's one file. The folder is listed once, however many subjects there are."""
    subjects = {loose_id(key): subject for subject, key in roster.items()}
    if len(subjects) < len(roster):
        alike = [key for subject, key in roster.items() if subjects[loose_id(key)] != subject]
        raise InputError(f"file names cannot tell {listing(alike)} from IDs that look the same.")
    pieces = re.split(r"(\{subject\}|\*)", folded(_normal(pattern)))
    wildcards = {"{subject}": "(?:sub-)?(?P=id)", "*": "[^/]*"}
    # The ID is put in front of the name, so that one compiled pattern can try any ID.
    body = "".join(wildcards.get(piece, re.escape(piece)) for piece in pieces)
    fits = re.compile(f"(?P<id>[^\0]*)\0{body}").fullmatch
    level = _normal(pattern).partition("{subject}")[0].count("/")

    files: dict[str, list[str]] = {}
    unclaimed = []
    found = _expand(folder, pattern)
    for name in found:
        text = folded(name)
        candidates = (key for key in _substrings(text.split("/")[level]) if key in subjects)
        key = max((key for key in candidates if fits(f"{key}\0{text}")), key=len, default=None)
        if key is None and "*" not in pieces:  # the ID may adjoin a fixed letter or digit
            loose = re.fullmatch(body.replace("(?P=id)", "(?P<id>[^/]+)", 1), text)
            key = loose["id"] if loose and loose["id"] in subjects else None
        if key is None:
            unclaimed.append(name.split("/")[level])
        else:
            files.setdefault(subjects[key], []).append(name)
    if not files:
        examples = f"It matches {listing(found, 3)}" if found else f"It matches nothing in {folder}"
        raise InputError(
            f"no IDs in common: '{pattern}' finds no file for {listing(roster.values(), 3)}. "
            f"{examples}. Check the pattern, and that leading zeros were kept."
        )
    if several := {subject: names for subject, names in files.items() if len(names) > 1}:
        raise InputError(
            f"'{pattern}' matches several files for {listing(several)}, such as "
            f"{listing(next(iter(several.values())))}. Make the pattern narrower."
        )
    return Matches({subject: f"{folder / names[0]}" for subject, names in files.items()}, unclaimed)


def _normal(pattern: str) -> str:
    return Path(pattern.replace("\\", "/")).expanduser().as_posix()


def _expand(folder: Path, pattern: str) -> list[str]:
    literals = re.split(r"(?:\{subject\}|\*)+", _normal(pattern))
    return sorted(glob.glob("*".join(map(glob.escape, literals)), root_dir=folder))  # noqa: PTH207


def _substrings(name: str) -> Iterator[str]:
    """Runs of whole words and numbers: an ID never ends inside one, so 1 does not match 10."""
    edges = [0, *(token.end() for token in _TOKEN.finditer(name))]
    return (name[start:stop] for i, start in enumerate(edges) for stop in edges[i + 1 :])

"""Choosing a table's features, and keeping a few large ones from deciding the test."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from modalink.distance.metrics import centre
from modalink.features.featureset import FeatureSet
from modalink.features.missing import resolve_missing
from modalink.problems import InputError, Problems, listing, suggestion
from modalink.readers.labels import name_key

# Whole-brain measures at the end of FreeSurfer's and ENIGMA's tables, as name_key spells them.
_GLOBAL = re.compile(
    r"etiv|s?icv|(estimatedtotal|segmentedtotal)?intracranialvol|stiv|brainseg(vol)?.*|maskvol.*"
    r"|([lr]h)?(cortexvol|(cerebral|cortical)whitemattervol|surfaceholes)|ventriclechoroidvol"
    r"|subcortgrayvol|totalgrayvol|supratentorialvol.*|([lr]h_)?(meanthickness|whitesurfarea).*"
    r"|[lr](thickness|surfarea)"
)
_UNIT_FREE = ("seuclidean", "mahalanobis", "canberra", "hamming", "jaccard")


def matching(pattern: str, keys: Sequence[str]) -> list[int]:
    """Positions of the name keys that fit; only * and ? are special, as names hold brackets."""
    wildcards = {"*": ".*", "?": "."}
    fits = re.compile("".join(wildcards.get(c, re.escape(c)) for c in name_key(pattern))).fullmatch
    return [position for position, key in enumerate(keys) if fits(key)]


def choose(
    names: Sequence[str], patterns: Sequence[str] | None, exclude: Sequence[str]
) -> tuple[list[int], list[str]]:
    """The positions of the features among `names`, and notes on what was left out."""
    keys, problems = [name_key(name) for name in names], Problems()
    chosen = set(range(len(names))) if patterns is None else set()
    for pattern in patterns or ():
        if not (found := matching(pattern, keys)):
            problems.add(f"columns: nothing matches '{pattern}'. {suggestion(pattern, names)}")
        chosen.update(found)
    for pattern in exclude:
        if not (found := matching(pattern, keys)) and not re.search(r"[*?]", pattern):
            problems.add(f"exclude: nothing is called '{pattern}'. {suggestion(pattern, names)}")
        chosen.difference_update(found)
    problems.raise_any()

    named = {name_key(pattern) for pattern in patterns or ()}
    whole_brain = {i for i in chosen if _GLOBAL.fullmatch(keys[i]) and keys[i] not in named}
    if not chosen - whole_brain:
        raise InputError("no column is left as a feature. Name the features with `columns`.")
    dropped = listing(dict.fromkeys(names[i] for i in sorted(whole_brain)), 30)
    notes = [f"Whole-brain columns left out: {dropped}."] if whole_brain else []
    return sorted(chosen - whole_brain), notes


def finish_table(features: FeatureSet, spec: Mapping[str, Any]) -> FeatureSet:
    """Resolve missing values, and make sure that no few columns decide a test unasked."""
    features = resolve_missing(features, spec["missing"])
    names = features.layout["names"]
    names = [names[index] for index in features.layout.get("kept", range(len(names)))]
    features = replace(features, layout={"names": names})
    centred = centre(features.values)
    variances = np.einsum("ij,ij->j", centred, centred) / max(len(centred) - 1, 1)
    if not variances.any():
        raise InputError("every feature is the same for all subjects.")
    if spec.get("standardize"):
        return replace(features, standardize=True, notes=[*features.notes, "Standardised."])
    largest = np.argsort(variances)[::-1][:3]
    share = variances[largest].sum() / variances.sum()
    asked = "standardize" in spec or features.metric in _UNIT_FREE
    if len(names) >= 10 and share > 0.9 and not asked:
        raise InputError(
            f"{listing(names[i] for i in largest)} hold {share:.1%} of the variance of "
            f"{len(names)} columns, so they would decide the test. Set `standardize: true` to "
            "weigh all columns equally, or `standardize: false` if this is meant."
        )
    return features

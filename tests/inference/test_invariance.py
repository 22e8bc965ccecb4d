"""What must not change a result."""

import numpy as np
import pandas as pd
import pytest
from support import cohort

import modalink as ml
from modalink.inference import engine

pytestmark = pytest.mark.parametrize("inference", ["robust", "published"])


def run(subjects, tables, inference, form=ml.Features, **options):
    modalities = {name: form(table) for name, table in tables.items()}
    options = {"term": "group", "adjust": ["age", "sex"], "permutations": 299} | options
    table = ml.simmr(modalities, subjects, inference=inference, **options).table
    return table[table["permutations"] > 0]


def assert_same(first, second):
    pd.testing.assert_frame_equal(first, second, rtol=1e-7)
    pd.testing.assert_frame_equal(first[["p", "p_fwer"]], second[["p", "p_fwer"]], check_exact=True)


def test_row_order(inference):
    subjects, tables = cohort(80)
    subjects["family"] = np.arange(80) // 2
    shuffled = {
        name: t.sample(frac=1, random_state=i) for i, (name, t) in enumerate(tables.items())
    }
    for options in ({}, {"family": "family"}, {"strata": "sex"}):
        assert_same(
            run(subjects, tables, inference, **options),
            run(subjects[::-1], shuffled, inference, ml.distances, **options),
        )


def test_units_of_modalities_and_covariates(inference):
    subjects, tables = cohort(80)
    rescaled = {"m0": tables["m0"] * 1e9 + 1e12, "m1": tables["m1"] * 1e-12}
    seconds = subjects.assign(age=subjects["age"] * 3.1e7 + 1e9 + 0.5)
    assert_same(run(subjects, tables, inference), run(seconds, rescaled, inference))


@pytest.mark.parametrize(
    "question",
    [
        {},
        {"term": "group:age", "adjust": "sex"},
        {"term": "age", "adjust": "age:group"},
        {"strata": "sex"},
    ],
)
def test_coding_of_factors(inference, question):
    subjects, tables = cohort(60)
    recoded = subjects.assign(
        group=subjects["group"].map({"a": 3, "b": 1, "c": 20}),
        sex=np.where(subjects["sex"] == "f", np.resize(["Woman", "x", " WOMAN "], 60), "man"),
    )
    recoded["sex"] = recoded["sex"].replace("x", "woman")
    assert_same(
        run(subjects, tables, inference, **question), run(recoded, tables, inference, **question)
    )


def test_block_size(inference, monkeypatch):
    subjects, tables = cohort(80)
    expected = run(subjects, tables, inference)
    monkeypatch.setattr(engine, "_CACHED_VALUES", 1)
    assert_same(expected, run(subjects, tables, inference))

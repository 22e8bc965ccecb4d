"""The columns of a subjects table, as continuous or categorical variables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modalink.arrays import Floats, Integers, Mask
from modalink.problems import InputError, Problems, listing
from modalink.readers.labels import as_text, as_texts, find_column, folded
from modalink.readers.numbers import NumberStyle

FEWEST_CONTINUOUS_VALUES = 8
_SUBJECTS_PER_CODE = 5


@dataclass(frozen=True)
class Variable:
    """Numbers, or if there are `levels`, each subject's position among them."""

    name: str
    values: Floats | Integers
    levels: tuple[str, ...] = ()

    @property
    def counts(self) -> Integers:
        return np.bincount(self.values.astype(np.intp), minlength=len(self.levels))


@dataclass(frozen=True)
class Column:
    """A column read both ways: as numbers, NaN where there is none, and as labels."""

    name: str
    cells: Any
    numbers: Floats
    missing: Mask
    is_category: bool  # pandas declares it so

    @property
    def is_text(self) -> Mask:
        return np.isnan(self.numbers) & ~self.missing

    def texts(self, rows: Integers) -> list[str]:
        return as_texts(self.cells[rows].tolist())


@dataclass(frozen=True)
class Covariates:
    """A subjects table, indexed by ID, with what the user declared about its columns."""

    frame: pd.DataFrame
    categorical: Sequence[str] = ()
    continuous: Sequence[str] = ()
    style: NumberStyle = field(default_factory=NumberStyle)
    _columns: dict[int, Column] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def ids(self) -> list[str]:
        return index_ids(self.frame.index)

    @cached_property
    def header(self) -> list[str]:
        return index_ids(self.frame.columns)

    @cached_property
    def declared(self) -> dict[str, bool]:
        """For each declared column, whether it is categorical."""
        problems = Problems()
        declared: dict[str, bool] = {}
        for key, names in [("categorical", self.categorical), ("continuous", self.continuous)]:
            for name in [names] if isinstance(names, str) else names:
                with problems.collect(key):
                    column = self.header[find_column(name, self.header)]
                    if declared.setdefault(column, key == "categorical") != (key == "categorical"):
                        raise InputError(f"'{name}' is also listed as categorical.")
        problems.raise_any()
        return declared

    @property
    def used(self) -> list[str]:
        """The columns that have been read so far. Others may hold anything."""
        return [column.name for column in self._columns.values()]

    def column(self, name: str) -> Column:
        position = find_column(name, self.header)
        if position not in self._columns:
            series = self.frame.iloc[:, position]
            if series.dtype.kind in "iuf":
                cells = series.to_numpy(dtype=np.float64, na_value=np.nan)
                numbers, is_text = np.where(np.isinf(cells), np.nan, cells), np.isinf(cells)
            else:
                cells = series.to_numpy(dtype=object, na_value=None)
                codes, distinct = pd.factorize(cells, use_na_sentinel=False)
                # Booleans are labels, though Python counts them as numbers.
                distinct[:] = [str(c) if isinstance(c, bool | np.bool_) else c for c in distinct]
                numbers, is_text = (part[codes] for part in self.style.parse(distinct))
            missing = np.isnan(numbers) & ~is_text
            self._columns[position] = Column(
                self.header[position], cells, numbers, missing, series.dtype.name == "category"
            )
        return self._columns[position]

    def variable(self, name: str, rows: Integers) -> Variable:
        """The column on `rows`, none of them missing, typed by declaration or by its values."""
        column = self.column(name)
        numbers, is_text = column.numbers[rows], column.is_text[rows]
        categorical = self.declared.get(column.name)
        if categorical is None and column.is_category:
            categorical = True
        if is_text.any():
            if categorical or (categorical is None and is_text.all()):
                return _labelled(column.name, column.texts(rows))
            raise self._mixed(column, rows)
        distinct, codes = np.unique(numbers, return_inverse=True)
        if categorical is None:
            categorical = len(distinct) < FEWEST_CONTINUOUS_VALUES
            if not categorical and _could_be_codes(distinct, len(rows)):
                raise InputError(
                    f"'{column.name}' has {len(distinct)} whole numbers, each shared by many "
                    "subjects, so they may be measurements or codes. List it under `continuous` "
                    "or `categorical`."
                )
        if categorical:
            return Variable(column.name, codes, tuple(map(as_text, distinct.tolist())))
        return Variable(column.name, numbers)

    def numeric(self, name: str, rows: Integers) -> Variable:
        """The column on `rows` as numbers, however few its values."""
        column = self.column(name)
        if column.is_text[rows].any():
            raise self._mixed(column, rows)
        return Variable(column.name, column.numbers[rows])

    def groups(self, name: str, rows: Integers) -> Variable:
        """The column on `rows` as labels, whatever it holds."""
        column = self.column(name)
        return _labelled(column.name, column.texts(rows))

    def _mixed(self, column: Column, rows: Integers) -> InputError:
        faulty = rows[column.is_text[rows]]
        examples = listing(dict.fromkeys(f"'{text}'" for text in column.texts(faulty)), 3)
        return InputError(
            f"'{column.name}' holds text where numbers are expected: {examples}, first for "
            f"subject {self.ids[faulty[0]]}. Correct it, list it under `missing_codes`, or list "
            "the column under `categorical`."
        )


def index_ids(index: pd.Index) -> list[str]:
    """The labels of a pandas index as IDs."""
    if isinstance(index, pd.MultiIndex):
        return ["_".join(map(as_text, parts)) for parts in index.tolist()]
    return as_texts(index.to_numpy().tolist() if index.dtype.kind == "O" else index.tolist())


def _could_be_codes(distinct: Floats, subjects: int) -> bool:
    return bool((distinct % 1 == 0).all()) and subjects >= _SUBJECTS_PER_CODE * len(distinct)


def _labelled(name: str, texts: list[str]) -> Variable:
    keys = {text: folded(text) for text in sorted(set(texts), reverse=True)}
    spelling = {key: text for text, key in keys.items()}
    positions = {key: position for position, key in enumerate(sorted(spelling))}
    codes = np.array([positions[keys[text]] for text in texts], dtype=np.intp)
    return Variable(name, codes, tuple(spelling[key] for key in positions))

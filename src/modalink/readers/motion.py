"""Head-motion parameters as FSL, SPM, AFNI and fMRIPrep write them."""

from pathlib import Path

import numpy as np

from modalink.arrays import Cells, Floats
from modalink.problems import InputError, suggestion
from modalink.readers.files import extension, read_text, reading
from modalink.readers.labels import as_text, find_column, matching_columns
from modalink.readers.numbers import NumberStyle, is_number
from modalink.readers.rows import Rows, read_rows, split_rows, without_comments

# For bare columns: where the translations and then the rotations are, and the radians in a unit.
_LAYOUTS = {
    "fsl": ([3, 4, 5, 0, 1, 2], 1.0),
    "spm": ([0, 1, 2, 3, 4, 5], 1.0),
    "afni": ([3, 4, 5, 0, 1, 2], np.pi / 180),
}
MOTION_FORMATS = (*_LAYOUTS, "fmriprep")
_NAMES = (
    ("trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z"),
    ("X", "Y", "Z", "RotX", "RotY", "RotZ"),  # early releases of fMRIPrep
)
_LARGEST_TURN = 0.5  # radians within a run: 29°, which no head coil allows


def read_motion(
    path: Path, layout: str, *, volumes: int | None = None, encoding: str = "utf-8"
) -> Floats:
    """(volumes, 6): three translations in mm, then three rotations in radians.

    `layout` is one of MOTION_FORMATS. With `volumes`, a file of another length is refused.
    """
    if (layout := layout.casefold()) not in MOTION_FORMATS:
        raise InputError(f"unknown motion format '{layout}'. {suggestion(layout, MOTION_FORMATS)}")
    with reading(path):
        if extension(path) == ".xlsx":
            rows = read_rows(path)
        else:
            rows = split_rows(without_comments(read_text(path, encoding), "#"))
        if layout == "fmriprep":
            motion = _numbers(*_named_columns(rows))
        else:
            order, radians = _LAYOUTS[layout]
            motion = _numbers(*_bare_columns(rows, layout))[:, order]
            motion[:, 3:] *= radians
        if len(motion) < 2 or volumes not in (None, len(motion)):
            raise InputError(
                f"it has {len(motion)} row(s) of motion, but the series has {volumes or 'more'} "
                "volumes. Check that it belongs to this run, with the same volumes discarded."
            )
        if (turn := np.ptp(motion[:, 3:], axis=0).max()) > _LARGEST_TURN:
            raise InputError(
                f"read as {layout}, the head turns by {np.degrees(turn):.0f}°. Check the format: "
                "FSL has radians first, SPM has them last, and AFNI has degrees first."
            )
        return motion


def _named_columns(rows: Rows) -> tuple[Cells, list[int]]:
    for start, row in enumerate(rows.cells, start=1):
        header = [as_text(cell) for cell in row]
        for names in _NAMES:
            if matching_columns(names[0], header):
                columns = [find_column(name, header) for name in names]
                padded = ([*cells, *[""] * len(header)] for cells in rows.cells[start:])
                cells = [[each[column] for column in columns] for each in padded]
                return np.array(cells, dtype=object).reshape(-1, 6), rows.lines[start:]
    raise InputError(
        f"it lacks fMRIPrep's columns {', '.join(_NAMES[0])}. For six bare columns, name the "
        "format: fsl, spm or afni."
    )


def _bare_columns(rows: Rows, layout: str) -> tuple[Cells, list[int]]:
    cells = []
    for row, line in zip(rows.cells, rows.lines, strict=True):
        cells.append([cell for cell in row if as_text(cell)])
        if len(cells[-1]) != 6 or (len(cells) == 1 and not any(map(is_number, row))):
            raise InputError(
                f"line {line} is not six numbers, as every line of a {layout} motion file is. "
                "Remove titles and headers, or for fMRIPrep's tables name that format."
            )
    return np.array(cells, dtype=object), rows.lines


def _numbers(cells: Cells, lines: list[int]) -> Floats:
    values, _ = NumberStyle().parse(cells)
    if len(faults := np.argwhere(np.isnan(values))):
        row, column = faults[0]
        raise InputError(
            f"line {lines[row]} has '{cells[row, column]}' where a motion parameter is expected. "
            "Export the file again."
        )
    return values

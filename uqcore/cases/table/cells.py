"""From laid-out text to a frame, and from its cells to numbers."""

import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from uqcore.cases import limits
from uqcore.cases.table.layout import (
    HEAD_LINES,
    MISSING,
    NO_ROWS,
    Head,
    find_header,
    find_separator,
    is_comment,
    later_half,
    unique,
)
from uqcore.cases.table.writing import FORMULA
from uqcore.records import InputError


@dataclass(frozen=True)
class Sheet:
    """A table, with what its file says above it."""

    frame: pd.DataFrame
    preamble: tuple[str, ...] = ()
    """The lines above the first row of data, the header among them. They may hold personal details."""
    units: dict[Hashable, str] | None = None
    """By column, where a row of units follows the header."""


def parse(content: str, text: set[str], keyed: bool, separator: str | None = None) -> Sheet:
    length = content.count("\n")
    limits.check_table(length)
    lines = [match[0].removesuffix("\n") for match in islice(re.finditer(r".*\n|.+", content), HEAD_LINES)]
    if not later_half(lines):
        raise InputError(NO_ROWS)
    separator = separator or find_separator(lines)
    head = Head(lines, separator)
    header, start = find_header(head, text, keyed)
    rows = head.rows
    names = [re.sub(f"^'({FORMULA})", r"\1", cell).strip() for cell in rows[header[0]]] if header else []
    first = next((rows[i] for i in head.filled if i >= start), names)
    # The header sets the width, but a separator that ends each line adds no column.
    agree = not any(first[len(names) :]) and not any(names[len(first) :])
    width = len(first) if agree or not names else len(names)
    limits.check_table(length, width)

    cells, index = _read_cells(content[sum(len(line) + 1 for line in lines[:start]) :], separator, width, start)
    columns: dict[Hashable, pa.ChunkedArray] = {}
    names = (names + [""] * width)[:width]
    kept = [j for j in range(width) if names[j] or pc.any(pc.not_equal(cells[j], "")).as_py()]
    if not header and kept:
        kept = list(range(kept[0], kept[-1] + 1))  # An empty column among the others keeps its place.
    labels = unique([names[j] or f"column {j + 1}" for j in kept]) if header else range(len(kept))
    for j, label in zip(kept, labels, strict=True):
        values = None if names[j].casefold() in text else _as_numbers(cells[j], separator == "," and width > 1)
        columns[label] = _as_text(cells[j]) if values is None else values
    frame = pa.table(list(columns.values()), names=list(map(str, columns))).to_pandas()
    frame.columns, frame.index = list(columns), index[: len(frame)]
    if header and kept[:1] == [0] and not names[0] and np.array_equal(frame.iloc[:, 0], np.arange(len(frame))):
        frame = frame.iloc[:, 1:]  # The index that pandas writes.
    units = dict(zip(labels, ((rows[header[1]] + [""] * width)[j] for j in kept), strict=True)) if header[1:] else None
    return Sheet(frame, tuple(lines[:start]), units)


def _read_cells(body: str, separator: str, width: int, start: int) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """The stripped cells by column, and the number of each row, without empty rows."""
    if separator == " ":
        body = "\n".join(" ".join(line.split()) for line in body.split("\n"))
    elif f'{separator} "' in body:
        body = re.sub(rf'{re.escape(separator)} +"(?!")', f'{separator}"', body)
    skipped: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        blank = is_comment(row.text) or not row.text.strip(f" \t{separator}")
        skipped.append(row.number - 1) if blank else ragged.append(row)
        return "skip" if blank else "error"

    names = list(map(str, range(width)))
    data = body.encode() + b"\n\n"  # If this empty last row goes missing, an open quote has swallowed it.
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            # Rows are numbered only when one thread reads them.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        cut = row.actual_columns < width and body.rstrip().endswith(row.text.rstrip())
        remedy = "The file looks cut short: copy it again." if cut else "Add the missing cell, or quote its text."
        if row.actual_columns > width:
            remedy = f"Put quotes around a cell that holds {separator!r}."
        count = f"{row.actual_columns} cell{'s' * (row.actual_columns > 1)}"
        raise InputError(f"Row {start + row.number} has {count}, and the table has {width} columns. {remedy}") from None
    index = np.delete(np.arange(len(table) + len(skipped)), skipped) + start + 1
    cells = [pc.utf8_trim_whitespace(column) for column in table.columns]
    if table.columns[-1][-1].as_py():
        raise InputError(f"Row {index[-1]} opens a quote that is never closed. Close it, or copy the file again.")
    filled = np.zeros(len(table), dtype=bool)
    for column in cells:
        filled |= pc.not_equal(column, "").to_numpy()
    if width == 1:
        filled &= ~pc.starts_with(cells[0], "# ").to_numpy()
    rows = np.flatnonzero(filled)
    unbroken = len(rows) and rows[-1] == len(rows) - 1
    return [column[: len(rows)] if unbroken else column.take(rows) for column in cells], index[rows]


def _as_numbers(cells: pa.ChunkedArray, among_commas: bool) -> pa.ChunkedArray | None:
    """Whole numbers stay int64, in which nanosecond timestamps are exact."""
    # Arrow is slow to fail on a long column, so each cast is tried on the first cells before the rest.
    for kind in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            cells[:200].cast(kind)
            return cells.cast(kind)

    def respelled(part: pa.ChunkedArray) -> pa.ChunkedArray:
        part = pc.if_else(pc.is_in(pc.ascii_lower(part), pa.array(MISSING)), None, part)
        if not pc.any(pc.match_substring(part, ".")).as_py():
            part = pc.replace_substring(part, ",", ".")
        return pc.replace_substring(part, "−", "-").cast(pa.float64())

    with suppress(pa.ArrowInvalid):
        respelled(cells[:200])
        return None if _grouped(cells, among_commas) else respelled(cells)
    return None


def _grouped(cells: pa.ChunkedArray, among_commas: bool = False) -> bool:
    """Whether the commas may mark thousands, as in 995 and 1,011. Such a column is not read as decimals."""

    def fits(part: pa.ChunkedArray) -> bool:
        return bool(pc.all(pc.match_substring_regex(part, r"^(-?[1-9]\d{0,2}(,\d{3})*|0|)$")).as_py())

    if not (fits(cells[:200]) and fits(cells)):
        return False
    return all(pc.any(pc.match_substring_regex(cells, mark)).as_py() for mark in (",", r"^-?\d+$")[: 2 - among_commas])


def _as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pc.any(pc.starts_with(cells, "'")).as_py():
        return pc.utf8_trim_whitespace(pc.replace_substring_regex(cells, f"^'({FORMULA})", r"\1"))
    return cells


def numbers(frame: pd.DataFrame, columns: Iterable[Hashable]) -> np.ndarray:
    """The columns as (rows, columns) float64. The first cell that is not a finite number is named in an error."""
    cells = frame[list(columns)]
    numeric = all(pd.api.types.is_numeric_dtype(kind) for kind in cells.dtypes)
    values = (cells if numeric else cells.apply(to_numbers)).to_numpy(np.float64, na_value=np.nan, copy=True)
    if np.isfinite(values).all():
        return values
    row, column = np.argwhere(~np.isfinite(values))[0]
    cell, label = cells.iat[row, column], cells.columns[column]
    name = f'"{label}"' if isinstance(label, str) else label + 1
    found = "is empty or NaN" if pd.isna(cell) or cell == "" else f"holds {str(cell)[:40]!r}"
    raise InputError(f"Row {cells.index[row]}, column {name} {found}, where a finite number is needed. Correct it.")


def to_numbers(column: pd.Series) -> pd.Series:
    """The numbers in a column that stayed text, and NaN for its other cells."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    cells = column.astype(str)
    # One decimal mark a column, so that a "1,234" among points is the cell that gets named.
    commas = cells.str.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
    if commas.sum() > cells.str.contains(".", regex=False).sum() and not _grouped(pa.array(cells)):
        cells = cells.str.replace(".", "?", regex=False).str.replace(",", ".", regex=False)
    return pd.to_numeric(cells, errors="coerce")


def is_missing(column: pd.Series) -> pd.Series:
    """Which cells are empty, or say that they are."""
    return column.isna() | column.astype(str).str.lower().isin(MISSING)

"""From a file to text, or for Parquet to a frame."""

import csv
import gzip
import io
import re
import warnings
import zipfile
from contextlib import closing
from pathlib import Path

import pandas as pd
lazy import openpyxl
lazy import pyarrow.parquet

from uqcore.cases import limits
from uqcore.cases.table.layout import unique
from uqcore.records import InputError


def file_text(path: Path) -> str:
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            # Measured before any is kept, by seeking: a gzip's own size field wraps at 4 GB.
            limits.check_unzipped(file.seek(limits.MAX_UNZIPPED_BYTES + 1))
            file.seek(0)
            data = file.read()
    else:
        data = path.read_bytes()
    try:
        content = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        content = "\0"
    if "\0" in content:
        raise InputError('The file is not UTF-8 text. If it is a table, save it as "CSV UTF-8" or as .xlsx.')
    return re.sub(r"\r\r\n|\r\n?", "\n", content) if "\r" in content else content


def workbook_text(path: Path) -> str:
    """The first visible sheet that is more than notes, as tab-separated text, so that one parser finds headers."""
    try:
        with zipfile.ZipFile(path) as archive:
            limits.check_zip(archive)
        with (
            warnings.catch_warnings(action="ignore"),  # openpyxl warns of every style that it does not know.
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            rows: list[tuple[object, ...]] = []
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible" and all(map(_is_note, rows)):
                    sheet.reset_dimensions()  # Some writers state them wrongly, which would cut the table short.
                    found = list(sheet.values)
                    rows = found if len(found) > len(rows) or not all(map(_is_note, found)) else rows
    except InputError:
        raise
    except Exception:  # A broken workbook fails in the zip, XML or cell reader, each with errors of its own.
        raise InputError("The workbook is damaged, locked or not really .xlsx. Save it again, or as CSV.") from None
    width, out = max(map(len, rows), default=0), io.StringIO()
    limits.check_table(len(rows), width)
    padded = ([*row, *[None] * (width - len(row))] if row else [] for row in rows)
    csv.writer(out, delimiter="\t", lineterminator="\n").writerows(padded)
    return out.getvalue()


def _is_note(row: tuple[object, ...]) -> bool:
    filled = [cell for cell in row if cell is not None]
    return len(filled) < 2 and all(isinstance(cell, str) for cell in filled)


def read_parquet(path: Path, text: set[str]) -> pd.DataFrame:
    with pyarrow.parquet.ParquetFile(path) as file:
        shape = file.metadata
        limits.check_table(shape.num_rows, shape.num_columns)
        limits.check_unzipped(sum(shape.row_group(i).total_byte_size for i in range(shape.num_row_groups)))
        try:
            frame = file.read().to_pandas()
        except ValueError, LookupError, TypeError:  # pandas' own notes in the file are not checked by Arrow.
            raise InputError("The file is damaged. Export or copy it again.") from None
    frame = frame.reset_index(drop=not any(frame.index.names))
    frame.columns = unique([str(name).strip() for name in frame.columns])
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    for name in frame.columns:
        if name.casefold() in text:
            frame[name] = frame[name].astype("string").fillna("").str.strip().astype(str)
    return frame

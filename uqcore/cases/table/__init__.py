"""Tables as people save them. The one place where a separator, a header and a decimal mark are found."""

import csv
import zlib
from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa

from uqcore.cases import limits
from uqcore.cases.table.cells import Sheet, is_missing, numbers, parse, to_numbers
from uqcore.cases.table.files import file_text, read_parquet, workbook_text
from uqcore.cases.table.layout import NO_ROWS
from uqcore.cases.table.writing import to_csv, write_table
from uqcore.records import InputError

__all__ = [
    "SUFFIXES",
    "Sheet",
    "is_missing",
    "numbers",
    "read_sheet",
    "read_table",
    "to_csv",
    "to_numbers",
    "write_table",
]

SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".parquet")


def read_table(path: Path, *, text: Collection[str] = ()) -> pd.DataFrame:
    """Read a table, indexed by row number in the file. With no header, the columns are 0, 1, 2, …

    A column is numeric (NaN where empty) if all its cells are, and otherwise text ("" where empty).
    Columns named in `text` always stay text.
    """
    return read_sheet(path, text=text).frame


def read_sheet(path: Path, *, text: Collection[str] = (), keyed: bool = False) -> Sheet:
    """`read_table`, keeping the lines above the table. If `keyed`, these may be like `Sample Rate,512`."""
    suffix, names = path.suffix.lower(), {name.casefold() for name in text}
    try:
        limits.check_file(path)
        if suffix == ".parquet":
            sheet = Sheet(read_parquet(path, names))
        elif suffix == ".xlsx":
            sheet = parse(workbook_text(path), names, keyed, "\t")
        elif suffix in SUFFIXES:
            sheet = parse(file_text(path), names, keyed)
        else:
            raise InputError("This kind of file is not read as a table. Save it as .csv, .xlsx or .parquet.")
    except PermissionError:
        raise InputError("The file cannot be opened. Close it in other programs, and check its permissions.") from None
    except OSError, EOFError, zlib.error, csv.Error, pa.ArrowException:
        raise InputError(f"The file is damaged, cut short or not really {suffix}. Export or copy it again.") from None
    if sheet.frame.empty:
        raise InputError(NO_ROWS)
    return sheet

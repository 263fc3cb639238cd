"""Write a table that a spreadsheet opens as data, and never runs."""

import re
import uuid
from contextlib import suppress
from pathlib import Path

import pandas as pd

from uqcore.records import InputError

FORMULA = r"\s*'*[-=+@]"  # Apostrophes too, so that a cell which really starts with one survives a round trip.


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write .csv or .parquet, without the index. The file appears whole or not at all."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError("A table is written as .csv or .parquet. End the file's name in one of those.")
    partial = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if suffix == ".csv":
            partial.write_bytes(to_csv(frame))
        else:
            frame.to_parquet(partial, index=False)
        partial.replace(path)
    except OSError as error:
        raise InputError(f"The table cannot be written ({error.strerror}). Choose another place.") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def to_csv(frame: pd.DataFrame) -> bytes:
    """CSV in which no text is run as a formula by a spreadsheet."""
    formula = re.compile(FORMULA)

    def defused(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and formula.match(cell) else cell

    safe = frame.rename(columns=defused)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(defused)
    return safe.to_csv(index=False, lineterminator="\n").encode()

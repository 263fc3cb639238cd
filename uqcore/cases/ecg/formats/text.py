"""An ECG saved as a table: one sample a row."""

import re
from collections.abc import Hashable
from pathlib import Path

import numpy as np
import pandas as pd

from uqcore.cases import table
from uqcore.cases.ecg.formats import leads, preamble, timing
from uqcore.records import InputError, Tracing

_MAX_COLUMNS = 64
_PLAIN = re.compile(r"\W*(ch(an(nel)?)?|signal|sample|value|lead|col(umn)?|amplitude|voltage|\w?)[\W_]*\d*\W*", re.I)
_ECG = re.compile(r"\w*e[ck]g\w*( \w{1,3})?(\s*[,;(\[].*)?", re.IGNORECASE)


def read(path: Path, rate: float | None, lead: str | None) -> Tracing:
    sheet = table.read_sheet(path, keyed=True)
    frame = sheet.frame
    if frame.shape[1] > _MAX_COLUMNS:
        raise InputError(
            f"The table has {frame.shape[1]:,} columns, so it looks like one heartbeat or recording a row. "
            "Use the ecg-beat model for single beats, or save the recording with one sample a row."
        )
    names = _column_names(sheet)
    times = [c for c in frame if timing.names_time(names[c]) and not leads.says_ecg(names[c])]
    times += [c for c in frame if c not in times and len(names) > 1 and _advances(frame[c], names[c])]
    signals = [c for c in frame if c not in times and _holds_numbers(frame[c])]
    if not signals:
        raise InputError("The file has no column of ECG samples. Export the signal with one number a row.")
    choice = leads.choose([names[c] for c in signals], lead, preamble.stated_lead(sheet.preamble))
    samples = _samples(frame[signals[choice.position]])

    stated = preamble.stated_rate([*sheet.preamble, *names.values()])
    clock = _best_clock(sheet, {c: names[c] for c in times})
    if clock and clock.rate and stated and abs(clock.rate / stated - 1) > 0.02:
        raise InputError(f"The file states {stated:g} Hz, but its times give {clock.rate:.4g} Hz. Correct one of them.")
    rate = timing.settle_rate(clock.rate if clock and stated is None else stated, rate)
    return choice.tracing(timing.spread(samples, clock.positions if clock else _positions(sheet), rate), rate)


def _column_names(sheet: table.Sheet) -> dict[Hashable, str]:
    """Names that may be shown. What stands over one or two columns may be a personal line, and not a header."""
    names = {c: c.strip("' ") if isinstance(c, str) and not c.isdigit() else "" for c in sheet.frame}
    expected = {c: name if _is_expected(name, alone=len(names) == 1) else "" for c, name in names.items()}
    is_header = len(names) > 2 or (any(expected.values()) and len(sheet.preamble) == 1)
    return names if is_header else expected


def _is_expected(name: str, *, alone: bool) -> bool:
    """Whether a column of an ECG export might be called this."""
    if timing.names_time(name):
        return not alone  # Over the only column, it is a line such as "Date of birth".
    if alone and re.search("[,;:=]", name) and not re.search(r"[,;] ?[mµμu]V$", name):
        return False
    first = re.split(r"\W", name)[0]
    other = leads.is_other_signal(first if alone else name) and first.lower() not in ("id", "age")
    return bool(leads.standard_lead(name) or _PLAIN.fullmatch(name) or other or _ECG.fullmatch(name))


def _advances(column: pd.Series, name: str) -> bool:
    """Whether a column is a time or a counter by its values, whatever it is called."""
    if not pd.api.types.is_numeric_dtype(column):
        return bool(re.search(r"\d:\d\d", str(column.iloc[0])))
    if leads.says_ecg(name) or (leads.standard_lead(name) and name != "i"):
        return False
    steps = np.diff(column.to_numpy()[:5000])
    return len(steps) > 0 and bool((steps >= 0).mean() > 0.99 and (steps > 0).mean() > 0.1)


def _holds_numbers(column: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(column):
        return bool(column.notna().any())
    return bool(column.iloc[:1000].astype(str).str.fullmatch(r"[-+−]?[\d.,]+([eE][-+]?\d+)?").mean() > 0.5)


def _samples(column: pd.Series) -> np.ndarray:
    values = table.to_numbers(column)
    if values is not column and (bad := values.isna() & ~table.is_missing(column)).any():
        # The cell is not quoted: it may be a personal line.
        raise InputError(f"Row {bad.idxmax()} does not hold a plain number. Correct it, or empty it to mark a gap.")
    return values.to_numpy(np.float64, na_value=np.nan)


def _best_clock(sheet: table.Sheet, names: dict[Hashable, str]) -> timing.Clock | None:
    """The first column that gives a rate. A device's own numbers go before the dates that a phone adds."""
    fallback, failure = None, None
    for column in sorted(names, key=lambda c: not pd.api.types.is_numeric_dtype(sheet.frame[c])):
        name, unit = names[column], (sheet.units or {}).get(column, "")
        interval = re.match(r"\W*(\d*\.\d+) sec", unit)  # PhysioNet counts samples, and gives their interval here.
        try:
            clock = timing.read_clock(
                sheet.frame[column], float(interval[1]) if interval else timing.time_unit(f"{name} {unit}")
            )
        except InputError as error:
            # A counter may wrap around. A time may not.
            failure = failure or (error if timing.names_time(name) or not name else None)
            continue
        if clock and clock.rate and interval:
            return timing.Clock(float(f"{clock.rate:.4g}"), clock.positions)
        if clock and clock.rate and (timing.names_time(name) or not _counts(name)):
            return clock
        fallback = fallback or (clock and timing.Clock(None, clock.positions))
    if failure:
        raise failure
    return fallback


def _counts(name: str) -> bool:
    return leads.is_other_signal(name) or bool(re.match(r"(?i)sample(?! interval)|frame|packet|row|[ni#]$", name))


def _positions(sheet: table.Sheet) -> np.ndarray:
    """Without times, an empty row is a missing sample, unless the whole file is double-spaced."""
    rows = sheet.frame.index.to_numpy() - len(sheet.preamble) - 1
    return np.arange(len(rows)) if (np.diff(rows) == 2).all() else rows

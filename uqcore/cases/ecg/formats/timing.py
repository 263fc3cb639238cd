"""When each sample was taken: the rate, and the gaps that timestamps reveal."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from uqcore.cases import limits, table
from uqcore.cases.ecg.formats.leads import words
from uqcore.records import AmbiguousInput, InputError

_TIME = re.compile(r"t|ts|time\w*|elapsed|date\w*|zeit\w*|temps|tiempo|tempo|tijd|tid")
_UNITS = {
    1.0: re.compile(r"s|secs?|se[ckg][ou]nd\w*"),
    1e-3: re.compile(r"ms|msecs?|millis\w*"),
    1e-6: re.compile(r"[uµμ]s|[uµμ]secs?|micros\w*"),
    1e-9: re.compile(r"ns|nsecs?|nanos\w*"),
    60.0: re.compile(r"min|minutes?"),
}
# Narrower than the limits: a step of 0.1 is more likely 10 Hz in seconds than an ECG at 10 kHz in milliseconds.
_USUAL_RATES = (limits.MIN_RATE, 4100)


@dataclass(frozen=True)
class Clock:
    rate: float | None
    """None where the timestamps have no known unit."""
    positions: np.ndarray
    """(rows,) where each row's sample belongs, counted in samples."""


def settle_rate(stated: float | None, given: float | None) -> float:
    """The file's own rate wins, so that one setting can cover a folder of mixed files."""
    rate = given if stated is None else stated
    if rate is None:
        raise AmbiguousInput("The file does not state its sampling rate. Give it in Hz, with --rate.", "rate")
    return rate


def time_unit(name: str) -> float | None:
    """In seconds, where a column's name states one."""
    return next((unit for unit, word in _UNITS.items() if any(map(word.fullmatch, words(name)))), None)


def names_time(name: str) -> bool:
    parts = words(name)
    return any(map(_TIME.fullmatch, parts)) or (len(parts) == 1 and time_unit(name) is not None)


def read_clock(column: pd.Series, unit: float | None) -> Clock | None:
    """The rate and gaps that a column of times implies, or None where it does not advance."""
    if not pd.api.types.is_numeric_dtype(column):
        column, unit = _to_ticks(column, unit)
    if column.isna().all():
        return None
    if not (known := np.isfinite(column)).all():
        raise InputError(f"Row {known.idxmin()} has no readable time. Correct or remove that row.")
    ticks = column.to_numpy()
    steps = np.diff(ticks).astype(np.float64)
    if (steps < 0).any():
        row = column.index[np.argmax(steps < 0) + 1]
        raise InputError(f"Time runs backwards at row {row}. Sort the rows by time, or split the recordings there.")
    advancing = np.flatnonzero(steps)
    if len(advancing) < 3:
        return None

    # Rounded or batched stamps make steps uneven, so a gap is a step well beyond nearly all others.
    usual, longest = np.quantile(steps[advancing], [0.5, 0.99], method="lower")
    if steps.min() > 0.45 * usual:  # One stamp a sample: rounding at most doubles a step.
        longest = min(longest, 2 * usual)
    gaps = steps > 1.51 * longest
    # Whole ticks only: a coarse clock is part of the way through one at either end, and on both sides of a gap.
    whole = ~gaps[advancing[1:]] & ~gaps[advancing[:-1]]
    regular = steps[advancing[1:][whole]]
    if not len(regular):
        return None
    step = regular.sum() / np.diff(advancing)[whole].sum()
    positions = np.concatenate([[0], np.cumsum(np.where(gaps, np.rint(steps / step), 1))])
    drift = np.cumsum(steps - step)
    if gaps.any():  # Measured afresh after each gap.
        drift -= np.concatenate([[0], drift[gaps]])[np.cumsum(gaps)]
    if np.abs(drift).max() > 3 * longest + step * max(25, 0.002 * len(steps)):
        raise InputError("The samples are not evenly spaced in time. Export the recording at one sampling rate.")

    unit = unit or _infer_unit(float(ticks[0]), step, counts=usual == 1 and steps.min() == 1)
    if unit is None:
        return Clock(None, positions)
    rate = 1 / (step * unit)
    # A whole number of hertz is taken only if the rounding of the stamps allows it.
    rounding = step if steps.min() == 0 else 0
    doubt = min((np.ptp(regular) + rounding) * (gaps.sum() + 1) / regular.sum(), 2e-3) + 1e-7
    return Clock(round(rate) if abs(rate - round(rate)) <= doubt * rate else rate, positions)


def spread(samples: np.ndarray, positions: np.ndarray, rate: float) -> np.ndarray:
    """Put each sample at its position, with NaN between."""
    limits.check_recording(positions[-1] + 1, rate)
    if positions[-1] + 1 == len(samples):
        return samples
    signal = np.full(int(positions[-1]) + 1, np.nan)
    signal[positions.astype(np.int64)] = samples
    return signal


def _infer_unit(first: float, step: float, *, counts: bool) -> float | None:
    """The one unit that gives an ECG's rate. Steps of 1 are a sample counter, unless they count from 1970."""
    if counts and not 1e12 < first < 4e12:
        return None
    low, high = _USUAL_RATES
    return next((unit for unit in (1.0, 1e-3, 1e-6, 1e-9) if 0.999 * low <= 1 / (step * unit) <= high), None)


def _to_ticks(column: pd.Series, unit: float | None) -> tuple[pd.Series, float | None]:
    """Dates and clock times as seconds."""
    cells = column.astype(str).str.strip("'[] ")
    if not cells.iloc[:50].str.contains(":").any():
        return table.to_numbers(column), unit
    if re.match(r"\d{4}-\d\d-\d\d", cells.iloc[0]):
        moments = pd.to_datetime(cells.str.replace(",", "."), format="ISO8601", utc=True, errors="coerce")
        return (moments - moments.min()).dt.total_seconds(), 1.0
    # Any other date is ignored, since day and month cannot be told apart. Midnight is found where time wraps.
    parts = cells.str.replace(",", ".").str.extract(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)").astype(float)
    seconds = parts[0].fillna(0) * 3600 + parts[1] * 60 + parts[2]
    return seconds + 86_400 * (seconds.diff() < -43_200).cumsum(), 1.0

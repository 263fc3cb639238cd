"""Bring any lead to one rate, band and polarity, and find the stretches that hold no signal."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import signal
lazy import soxr

from uqcore.records import Tracing

RATE = 250
"""Samples a second of a cleaned lead."""

# Below 0.7 Hz is breathing and movement. The stop band starts just under 50 Hz, to take out either mains hum.
_BAND = np.vstack(
    [signal.butter(3, 0.7, "high", fs=RATE, output="sos"), signal.cheby2(6, 40, 48, fs=RATE, output="sos")]
)
_QRS_BAND = signal.butter(2, (4, 22), "band", fs=RATE, output="sos")

_BRIDGED_SECONDS = 0.012  # A dropout this short cannot hide or reshape a QRS complex.
_FLAT_SECONDS = 0.8  # A live electrode never holds one value for this long.
_BLOCK, _OVERLAP = 3600 * RATE, 60 * RATE


def blocks(length: int) -> Iterator[tuple[slice, slice]]:
    """A long lead is worked on an hour at a time: each stretch to read, and the part within it whose results count."""
    edges = np.linspace(0, length, -(-length // _BLOCK) + 1).astype(int)
    for first, last in pairwise(edges):
        start = max(0, first - _OVERLAP)
        yield slice(start, last + _OVERLAP), slice(first - start, last - start)


def runs(mask: np.ndarray) -> np.ndarray:
    """The (first, past-the-last) indices of each run of True, shaped (runs, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def find_gaps(tracing: Tracing) -> np.ndarray:
    """(gaps, 2) seconds: missing samples, and stretches where the lead was off or saturated."""
    missing = runs(~np.isfinite(tracing.samples)) / tracing.rate
    flat = runs(tracing.samples[1:] == tracing.samples[:-1]) / tracing.rate
    gaps = np.vstack([missing[np.diff(missing)[:, 0] > _BRIDGED_SECONDS], flat[np.diff(flat)[:, 0] > _FLAT_SECONDS]])
    return gaps[np.argsort(gaps[:, 0])]


def clean(tracing: Tracing, gaps: np.ndarray) -> np.ndarray:
    """The lead at RATE, without wander or hum, in the file's unit and polarity."""
    margin = round(tracing.rate)
    samples = _resampled(tracing, gaps, margin)
    lead = np.empty_like(samples)
    for read, kept in blocks(len(samples)):
        lead[read][kept] = signal.sosfiltfilt(_BAND, samples[read], padtype="even", padlen=RATE)[kept]
    return lead[round(margin * RATE / tracing.rate) :][: max(1, round(len(tracing.samples) * RATE / tracing.rate))]


def _resampled(tracing: Tracing, gaps: np.ndarray, margin: int) -> np.ndarray:
    """With gaps and glitches bridged, and `margin` samples more at each end. It works in place, for a Holter's sake."""
    padded = np.pad(np.asarray(tracing.samples, np.float64), margin)
    samples = padded[margin:-margin]
    for first, last in np.round(gaps * tracing.rate).astype(int):
        samples[first : last + 1] = np.nan
    samples[_glitches(samples, round(2 * tracing.rate))] = np.nan
    unknown = ~np.isfinite(samples)
    banks = np.unique(runs(unknown) - [1, 0])
    banks = banks[(banks >= 0) & (banks < len(samples))]
    samples[unknown] = np.interp(np.flatnonzero(unknown), banks, samples[banks]) if len(banks) else 0
    samples -= samples.mean()
    # The resampler takes the signal to be zero beyond its ends, so give it a mirror image to ring in.
    padded[:margin] = np.pad(samples[: margin + 1], (margin, 0), "reflect")[:margin]
    padded[-margin:] = np.pad(samples[-margin - 1 :], (0, margin), "reflect")[-margin:]
    return soxr.resample(padded, tracing.rate, RATE)


def _glitches(samples: np.ndarray, span: int) -> np.ndarray:
    """Where the value jumps by more than a whole beat and is back within two samples. Filtered, that looks like one."""
    spans = samples[: len(samples) // span * span].reshape(-1, span)
    heights = np.fmax.reduce(spans, axis=1) - np.fmin.reduce(spans, axis=1)
    if not np.isfinite(heights).any():
        return np.empty(0, int)
    most = 1.5 * np.median(heights[np.isfinite(heights)])
    jumps = np.flatnonzero(
        np.concatenate([np.abs(np.diff(samples[read]))[kept] > most for read, kept in blocks(len(samples))])
    )
    steps = samples[jumps + 1] - samples[jumps]
    back = (np.diff(jumps) <= 2) & (steps[1:] * steps[:-1] < 0)
    return np.concatenate([jumps[:-1][back] + 1, jumps[1:][back]])


def qrs_band(lead: np.ndarray) -> np.ndarray:
    """The part of a cleaned lead that is mostly QRS complexes."""
    return signal.sosfiltfilt(_QRS_BAND, lead, padtype="even", padlen=min(RATE, len(lead) - 1))

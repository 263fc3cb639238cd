"""Assemble a Case from a tracing: strips, their beats, and what is wrong with either."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from uqcore.cases.ecg import checks, rhythm
from uqcore.cases.ecg.cleaning import RATE, clean, find_gaps
from uqcore.cases.ecg.detection import detect
from uqcore.cases.ecg.shapes import SAMPLES, describe
from uqcore.records import OK, Case, Tracing

STRIP_SECONDS = 30
HALF_BEAT = 0.15
"""A beat's segment reaches this many seconds to each side, the usual tolerance for matching beats."""
VALIDATED_LEAD = "II"
_CLEAR_OF_GAP = 0.5


def strip_edges(duration: float) -> np.ndarray:
    """Seconds. A remainder of under half a strip joins the last one."""
    return np.append(np.arange(max(1, round(duration / STRIP_SECONDS))) * STRIP_SECONDS, duration)


def prepare(tracing: Tracing) -> Case:
    """One segment a beat, and one for each stretch in which no beat can be read."""
    duration = len(tracing.samples) / tracing.rate
    edges = strip_edges(duration)
    gaps = find_gaps(tracing)
    lead = clean(tracing, gaps)
    beats = detect(lead)
    at = beats.at[_gaps_between(gaps, beats.at / RATE, beats.at / RATE) == 0]
    times = at / RATE
    intervals = np.where(_gaps_between(gaps, times[:-1], times[1:]) > 0, np.nan, np.diff(times))
    before, after = np.append(np.nan, intervals), np.append(intervals, np.nan)

    waves = np.zeros((len(at) + 1, 2, SAMPLES), np.float32)  # The last row stays blank.
    context = np.zeros((len(at) + 1, rhythm.CONTEXT), np.float32)
    faults = np.full(len(edges) - 1, checks.NO_BEATS, object)
    cautions = np.full(len(edges) - 1, "", object)
    for strip, bounds in enumerate(pairwise(np.searchsorted(times, edges))):
        span = slice(*bounds)
        if np.isfinite(before[span]).sum() >= checks.FEWEST_INTERVALS:
            shapes = describe(lead, at[span], before[span])
            waves[span, 0], waves[span, 1] = shapes.waves, shapes.typical
            context[span] = rhythm.context(shapes, before[span], after[span])
            raw = checks.around_beats(tracing, times[span])
            faults[strip] = checks.fault(shapes, checks.contrast(beats.energy, at[span]), raw)
            signs = np.concatenate([[edges[strip]], times[span][checks.substantial(shapes)], [edges[strip + 1]]])
            pause = np.diff(signs)[_gaps_between(gaps, signs[:-1], signs[1:]) == 0].max(initial=0)
            cautions[strip] = checks.caution(shapes, before[span], raw, pause)
            times[span] = np.clip(shapes.at / RATE, edges[strip], edges[strip + 1] - 1 / RATE)

    lost = _lost_stretches(gaps, edges)
    strip_of_lost = np.searchsorted(edges, lost.mean(1)) - 1
    faults[np.bincount(strip_of_lost, np.diff(lost)[:, 0], len(faults)) > np.diff(edges) / 2] = checks.NO_SIGNAL
    if duration < checks.SHORTEST_SECONDS:
        faults[:] = checks.TOO_SHORT
    if tracing.lead not in (None, VALIDATED_LEAD):
        cautions[:] = f"This is lead {tracing.lead}, and the model was validated on lead {VALIDATED_LEAD} only"

    strip_of_beat = np.searchsorted(edges, times, "right") - 1
    readable = faults[strip_of_beat] == OK
    times, strip_of_beat = times[readable], strip_of_beat[readable]
    beside_gap = _gaps_between(gaps, times - _CLEAR_OF_GAP, times + _CLEAR_OF_GAP) > 0
    unreadable = np.flatnonzero(faults != OK)
    lost, strip_of_lost = lost[faults[strip_of_lost] == OK], strip_of_lost[faults[strip_of_lost] == OK]
    unit = np.concatenate([strip_of_beat, strip_of_lost, unreadable])
    reach = np.minimum(HALF_BEAT, np.minimum(times, duration - times) + 1 / RATE)
    segments = pd.DataFrame(
        {
            "start": np.concatenate([np.maximum(times - reach, 0), lost[:, 0], edges[unreadable]]).round(3),
            "end": np.concatenate([times + reach, lost[:, 1], edges[unreadable + 1]]).round(3),
            "unit": unit,
            "quality": [
                *np.where(beside_gap, checks.BESIDE_GAP, OK),
                *[checks.NO_SIGNAL] * len(lost),
                *faults[unreadable],
            ],
            "caution": cautions[unit],
        }
    ).sort_values("start", kind="stable")

    rows = np.append(np.flatnonzero(readable), np.full(len(unit) - len(times), -1))[segments.index]
    return Case(
        parts={"signal": replace(tracing, samples=lead.astype(np.float32), rate=RATE)},
        inputs={"wave": waves[rows], "context": context[rows]},
        segments=segments.reset_index(drop=True),
        edges=edges,
        notes=_notes(tracing),
    )


def _gaps_between(gaps: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """How many gaps overlap each span from `first` to `last`."""
    return np.searchsorted(gaps[:, 0], last, "right") - np.searchsorted(gaps[:, 1], first)


def _lost_stretches(gaps: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The gaps, cut at the strips' edges."""
    cuts = np.unique(np.append(gaps, edges))
    pieces = np.column_stack([cuts[:-1], cuts[1:]])
    return pieces[_gaps_between(gaps, pieces.mean(1), pieces.mean(1)) > 0]


def _notes(tracing: Tracing) -> tuple[str, ...]:
    lead = f"Lead {tracing.lead}" if tracing.lead else f"The lead is not named, and was taken as {VALIDATED_LEAD}"
    others = [channel for channel in tracing.channels if channel != tracing.channel]
    left_out = [f"Left out: {', '.join(others)}."] if others else []
    return (f"{lead}, at {tracing.rate:.5g} Hz.", *left_out)

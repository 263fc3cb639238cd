"""Why a strip must be rejected or referred, whatever the network makes of its beats."""

import numpy as np
import pandas as pd

from uqcore.cases.ecg import rhythm
from uqcore.cases.ecg.cleaning import RATE
from uqcore.cases.ecg.shapes import BEFORE, QRS, STEP, Shapes
from uqcore.records import OK, Tracing

SHORTEST_SECONDS, FEWEST_INTERVALS = 5, 3
SLOWEST, FASTEST = 40, 130
"""Beats a minute."""
LONGEST_PAUSE = 2.5
# These two lie between what the training records give for sinus rhythm, and for bundle branch block or fibrillation.
_WIDEST, _MOST_IRREGULAR = 0.09, 0.08

TOO_SHORT = f"The recording is shorter than {SHORTEST_SECONDS} seconds"
NO_SIGNAL = "No signal: the line is flat or samples are missing"
BESIDE_GAP = "Too close to a stretch with no signal"
NO_BEATS = "No distinct heartbeats: noise, not an ECG, or a chaotic rhythm"


def contrast(energy: np.ndarray, at: np.ndarray) -> float:
    """How far the beats stand above what lies between them. Noise and smooth waves give 1 to 3."""
    return float(np.median(energy[at]) / (np.quantile(energy[at[0] : at[-1]], 0.25) + np.finfo(float).tiny))


def fault(shapes: Shapes, contrast: float, raw: np.ndarray) -> str:
    """OK, or why the strip cannot be read. `raw` is from `around_beats`."""
    distinct = contrast > 3.5 and np.median(shapes.kinship) > 0.8 and np.mean(shapes.likeness > 0.8) > 0.25
    # Filtering a smooth wave leaves only specks, and a step has one slope where a QRS complex has two.
    slopes = np.diff(np.median(raw, axis=0))
    two_sided = min(slopes.max(), -slopes.min()) > 0.05 * np.abs(slopes).max()
    shaped = shapes.height > 0.01 * raw.std() and two_sided and qrs_width(shapes.typical) < 0.19
    return OK if distinct and shaped else NO_BEATS


def around_beats(tracing: Tracing, times: np.ndarray) -> np.ndarray:
    """(beats, time): a dozen of the beats as the file has them, for what cleaning would hide."""
    reach = round(0.15 * tracing.rate)
    centres = np.round(times[:: len(times) // 12 + 1] * tracing.rate).astype(int)
    around = np.clip(centres[:, None] + np.arange(-reach, reach + 1), 0, len(tracing.samples) - 1)
    raw = tracing.samples[around].astype(float)  # Not `take`, which would first copy a whole strided lead.
    return pd.DataFrame(raw.T).ffill().bfill().fillna(0).to_numpy().T if np.isnan(raw).any() else raw


def is_paced(shapes: Shapes, raw: np.ndarray) -> bool:
    """Whether most beats come with a spike of a few milliseconds, sharper than a heart can make."""
    step = max(1, round(raw.shape[1] / 0.3 * 0.003))
    spikes = np.abs(raw[:, step:-step] - (raw[:, : -2 * step] + raw[:, 2 * step :]) / 2)
    return bool(np.median(spikes.max(1) - 2 * np.quantile(spikes, 0.75, axis=1)) > 0.6 * shapes.height)


def qrs_width(typical: np.ndarray) -> float:
    """Seconds that hold the central 96% of the squared slope around the typical beat's QRS complex."""
    slope = np.diff(typical)[BEFORE - 16 : BEFORE + 20]
    first, last = np.interp([0.02, 0.98], np.cumsum(slope**2) / (slope @ slope + 1e-12), np.arange(len(slope)))
    return (last - first) * STEP / RATE


def substantial(shapes: Shapes) -> np.ndarray:
    """Which detections are surely heartbeats. Where the heart stops, the detector goes on finding specks of noise."""
    size = np.ptp(shapes.waves[:, QRS], axis=1)
    return (size > 0.7) | (size > 0.25) & (shapes.likeness > 0.9) | (size > 0.4) & (shapes.kinship > 0.9)


def caution(shapes: Shapes, before: np.ndarray, raw: np.ndarray, pause: float) -> str:
    """Empty, or what a clinician must see although the model does not look for it."""
    rate = 60 / np.nanmean(before)
    if rate < SLOWEST:
        return f"The rate is very slow (under {SLOWEST} a minute)"
    if rate > FASTEST:
        return f"The rate is very fast (over {FASTEST} a minute)"
    if max(pause, np.nanmax(before)) > LONGEST_PAUSE:
        return f"There is a pause of over {LONGEST_PAUSE} seconds"
    if rhythm.irregularity(rhythm.conducted(shapes, before)) > _MOST_IRREGULAR:
        return "The rhythm is irregular"
    if qrs_width(shapes.typical) > _WIDEST or is_paced(shapes, raw):
        return "The complexes are wide or paced throughout"
    return ""

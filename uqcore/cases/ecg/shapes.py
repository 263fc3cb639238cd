"""Each beat's waveform, beside the patient's own typical beat in the same strip."""

from dataclasses import dataclass

import numpy as np

STEP = 2
BEFORE, SAMPLES = 40, 96
OFFSETS = (np.arange(SAMPLES) - BEFORE) * STEP
"""A beat's window in samples of the cleaned lead: 0.32 s before it to 0.44 s after."""
P_WAVE, QRS, T_WAVE = slice(8, 30), slice(28, 54), slice(54, 88)
_SHIFTS = np.arange(-5, 6)


@dataclass(frozen=True)
class Shapes:
    waves: np.ndarray
    """(beats, SAMPLES), with the typical QRS upright and of height 1."""
    typical: np.ndarray
    """(SAMPLES,) on the same scale."""
    likeness: np.ndarray
    """(beats,) the correlation of each QRS with the typical one."""
    kinship: np.ndarray
    """(beats,) the correlation of each beat with its closest other beat. Ectopic beats recur, and noise does not."""
    at: np.ndarray
    """(beats,) sample indices, aligned on the typical beat."""
    height: float
    """Of the typical QRS, in the file's unit."""


def standardised(waves: np.ndarray) -> np.ndarray:
    """Zero mean and unit length along the last axis, so that dot products are correlations."""
    centred = waves - waves.mean(-1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + np.finfo(float).tiny)


def describe(lead: np.ndarray, at: np.ndarray, before: np.ndarray) -> Shapes:
    """The shapes of one strip's beats. `before` is the interval before each, NaN where it is unknown."""
    waves = lead.take(at[:, None] + OFFSETS, mode="clip")
    qrs = standardised(waves[:, QRS])
    alike = qrs @ qrs.T > 0.85
    # In bigeminy the commonest shape may be the ectopic one, but the sinus beat comes later and is sharper.
    lateness = np.nan_to_num(np.clip(before / np.nanmedian(before), 0.5, 1.3), nan=0.8)
    sharpness = np.linalg.norm(np.diff(qrs), axis=1)
    centre = np.argmax(np.sqrt(alike.sum(1)) * (alike @ (lateness * sharpness) / np.maximum(alike.sum(1), 1)) ** 3)
    family = alike[centre] | (np.arange(len(at)) == centre)
    pattern = standardised(np.median(waves[family][:, QRS], axis=0))

    shifted = lead.take(at[:, None, None] + _SHIFTS[:, None] + OFFSETS[QRS], mode="clip")
    fits = standardised(shifted) @ pattern
    likeness = fits.max(1)
    at = at + np.where(likeness > 0.7, _SHIFTS[fits.argmax(1)], 0)

    waves = lead.take(at[:, None] + OFFSETS, mode="clip")
    waves -= np.median(waves, axis=1, keepdims=True)
    typical = np.median(waves[family], axis=0)
    top, bottom = typical[QRS].max(), typical[QRS].min()
    scale = np.copysign(top - bottom + np.finfo(float).tiny, top + bottom)
    whole = standardised(waves[:, QRS.start - 6 : QRS.stop + 14])
    kinship = (whole @ whole.T - 2 * np.eye(len(at))).max(1)
    return Shapes(np.clip(waves / scale, -4, 4), np.clip(typical / scale, -4, 4), likeness, kinship, at, top - bottom)

"""Find the heartbeats in a cleaned lead."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, signal
lazy import sleepecg

from uqcore.cases.ecg.cleaning import RATE, blocks, qrs_band

_REFRACTORY = round(0.22 * RATE)
_SAME_BEAT = round(0.12 * RATE)


@dataclass(frozen=True)
class Beats:
    at: np.ndarray
    """(beats,) sample indices."""
    energy: np.ndarray
    """(time,) the smoothed QRS-band amplitude that they are peaks of."""


def detect(lead: np.ndarray) -> Beats:
    at, energy = [], np.empty(len(lead), np.float32)
    for read, kept in blocks(len(lead)):
        beats = _in_block(lead[read])
        energy[read][kept] = beats.energy[kept]
        at.append(read.start + beats.at[(beats.at >= kept.start) & (beats.at < kept.stop)])
    return Beats(np.concatenate(at), energy)


def _in_block(lead: np.ndarray) -> Beats:
    """Pan-Tompkins (by sleepecg), then mended for the beats that matter here.

    It skips slow, wide ventricular beats, and its search-back invents beats in a pause. So each peak of QRS energy
    is judged against its neighbours: a weak one is dropped though found, and a strong one kept though skipped.
    """
    band = qrs_band(lead)
    energy = np.sqrt(ndimage.gaussian_filter1d(band * band, 0.032 * RATE))
    peaks = signal.find_peaks(np.pad(energy, 1), distance=_REFRACTORY)[0] - 1
    if len(lead) < 3 * RATE or not band.any():
        return Beats(peaks[:0], energy)

    # It looks for maxima, so hand it the lead the right way up.
    guesses = sleepecg.detect_heartbeats(lead * np.copysign(1, (band * band * band).sum()), RATE)
    closest = nearest(peaks, guesses)
    found = np.zeros(len(peaks), bool)
    found[closest[np.abs(peaks[closest] - guesses) <= _SAME_BEAT]] = True
    if not found.any():
        return Beats(peaks[:0], energy)

    level = ndimage.percentile_filter(energy[peaks[found]], 40, size=31, mode="reflect")
    height = energy[peaks] / (np.interp(peaks, peaks[found], level) + np.finfo(float).tiny)
    kept = height > np.where(found, 0.2, 0.45)
    peaks, height, found = peaks[kept], height[kept], found[kept]

    interval = np.diff(peaks) / RATE
    echo = np.zeros(len(peaks), bool)
    echo[1:] |= (interval < 0.36) & (height[1:] < 0.6 * height[:-1]) & (~found[1:] | (height[1:] < 0.6))  # T waves
    echo[:-1] |= (interval < 0.32) & (height[:-1] < 0.6 * height[1:]) & (height[:-1] < 0.7)  # P waves
    return Beats(peaks[~echo], energy)


def nearest(among: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each time, the index of the closest value in the sorted array `among`."""
    return np.searchsorted((among[1:] + among[:-1]) / 2, times)

"""Assemble a Case from a sound: overlapping windows, or the breaths that a manifest marks."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from uqcore.cases.audio import spectrogram
from uqcore.cases.audio.spectrogram import BANDS, HOP, RATE
from uqcore.cases.order import quantiles
from uqcore.records import OK, Case, Sound
lazy from uqcore.cases.audio.formats import read_sound

FRAMES = 160
WINDOW_SECONDS = FRAMES * HOP / RATE
STRETCH_SECONDS = 20
"""A longer recording gets a verdict for each stretch of about this length."""
SHORTEST_SECONDS, SHORTEST_ACCEPTED = 0.75, 5
_QUIETEST, _MOST_CLIPPED = 10 ** (-85 / 20), 0.1
_MUFFLED_HZ = 600
"""The chest wall lets little through above this."""
_BRIGHTEST, _AUDIBLE_HISS = -22, -40
"""Decibels up there, against the loudest band."""


@dataclass(frozen=True)
class Heard:
    """A sound, analysed once for any number of cuts."""

    sound: Sound
    edges: np.ndarray
    levels: np.ndarray
    """(2, BANDS, frames) in decibels, each stretch on its own scale."""
    profiles: np.ndarray
    """(stretches, 2, 3, BANDS)."""
    faults: np.ndarray
    drowned: np.ndarray
    """Where 8-bit hiss hides the spectrum, so that neither its brightness nor its novelty means anything."""


def read(path: Path) -> Case:
    heard = hear(path)
    return cut(heard, windows(heard.edges))


def hear(path: Path) -> Heard:
    sound = read_sound(path, RATE)
    duration = len(sound.samples) / RATE
    edges = np.linspace(0, duration, max(1, round(duration / STRETCH_SECONDS)) + 1)
    power = spectrogram.mel_power(sound.samples)
    powers = np.split(power, np.round(edges[1:-1] * RATE / HOP).astype(int), axis=2)
    parts = [spectrogram.decibels(part) for part in powers]
    profiles = np.stack([spectrogram.profile(part) for part in parts])
    bright = profiles[:, 0, 1][:, spectrogram.centres() > _MUFFLED_HZ].mean(1)
    drowned = (bright > _AUDIBLE_HISS) & [spectrogram.is_hiss(part, sound.hiss, _MUFFLED_HZ) for part in powers]
    stretches = np.split(sound.samples, np.round(edges[1:-1] * RATE).astype(int))
    faults = [_fault(sound, *each) for each in zip(stretches, (bright > _BRIGHTEST) & ~drowned, strict=True)]
    return Heard(sound, edges, np.concatenate(parts, axis=2), profiles, np.array(faults), drowned)


def windows(edges: np.ndarray) -> np.ndarray:
    """(windows, 2) seconds: each stretch covered from end to end by windows that overlap by at least half."""
    spans = []
    for start, end in pairwise(edges):
        spare = max(0, end - start - WINDOW_SECONDS)
        starts = start + np.linspace(0, spare, int(np.ceil(2 * spare / WINDOW_SECONDS)) + 1)
        spans.append(np.column_stack([starts, np.minimum(starts + WINDOW_SECONDS, end)]))
    return np.concatenate(spans)


def cut(heard: Heard, spans: np.ndarray) -> Case:
    """A segment for each span. A short one is centred in a blank window (NaN), and a long one is squeezed into it."""
    unit = np.clip(np.searchsorted(heard.edges, spans.mean(1)) - 1, 0, len(heard.faults) - 1)
    pictures = np.full((len(spans), 2, BANDS, FRAMES), np.nan, np.float16)
    for picture, (start, end) in zip(pictures, spans * RATE / HOP, strict=True):
        part = heard.levels[..., min(round(start), heard.levels.shape[2] - 1) :][..., : max(1, round(end - start))]
        if part.shape[2] > FRAMES:  # By the loudest frame, so that no crackle falls between two.
            part = np.maximum.reduceat(part, np.arange(FRAMES) * part.shape[2] // FRAMES, axis=2)
        first = (FRAMES - part.shape[2]) // 2
        picture[..., first : first + part.shape[2]] = part
    start, end = spans.round(3).T
    brief = f"The recording is under {SHORTEST_ACCEPTED} seconds, and may hold only one breath"
    checks = {"quality": heard.faults[unit], "caution": brief if heard.edges[-1] < SHORTEST_ACCEPTED else ""}
    segments = pd.DataFrame({"start": start, "end": end, "unit": unit} | checks)
    if (drowned := heard.drowned[unit]).any():
        hissing = "The sound has only 8 bits, whose hiss may hide a finding: save it with 16"
        segments = segments.assign(caution=segments["caution"].mask(drowned, hissing), masked=drowned)
    inputs = {"levels": pictures, "profile": heard.profiles[unit]}
    return Case({"signal": heard.sound}, inputs, segments, heard.edges, (f"{heard.edges[-1]:.1f} seconds.",))


def _flat_topped(samples: np.ndarray) -> bool:
    """Clipping that resampling or a codec has rippled: many samples near the rails, and not because it is one tone."""
    size = np.abs(samples - quantiles(samples, 0.5))
    rail = quantiles(size, 0.97)
    crowded = np.mean(size > 0.85 * rail)
    return bool(crowded > 0.45 or (crowded > 0.18 and np.mean(size < 0.15 * rail) > 0.11))


def _fault(sound: Sound, stretch: np.ndarray, bright: bool) -> str:
    if stretch.std() < _QUIETEST:
        return "The recording is silent"
    if len(stretch) < SHORTEST_SECONDS * RATE:
        return f"The recording is too short to hold a breath (under {SHORTEST_SECONDS} seconds)"
    if bright:
        return "This does not sound as if it came through a stethoscope: it may be speech or noise in the room"
    if sound.clipped > _MOST_CLIPPED or _flat_topped(stretch):
        return "The sound is heavily clipped: record it again with less gain"
    return OK

"""How each kind of case is drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd
from PIL.Image import Image

from uqcore.cases import beats
from uqcore.cases.audio import case as audio
from uqcore.cases.audio import spectrogram
from uqcore.cases.ecg import cleaning, shapes
from uqcore.plots import pictures, recording
from uqcore.plots.style import Figure
from uqcore.records import Card, Case, Film, Photo, Sound, Tracing


@dataclass(frozen=True)
class Picture:
    whole: Callable[[Case, pd.DataFrame, Card, int], Figure | None]
    """One unit, given its segments and the one that is chosen."""
    close_up: Callable[[Case, int, np.ndarray], Figure]
    """One segment, with a saliency map."""
    place: Callable[[float], str]
    """Where a segment that starts there is, in words."""
    saliency: str = "gradient"
    """The method to show first."""
    caveat: str = ""


def _tracing(case: Case, segments: pd.DataFrame, card: Card, chosen: int) -> Figure:
    unit = segments["unit"].iat[0]
    start, end = case.edges[unit : unit + 2]
    return recording.tracing(cast(Tracing | None, case.parts.get("signal")), segments, card, start, end, chosen)


def _still(case: Case) -> Image:
    signal = case.parts["signal"]
    return pictures.contact_sheet(signal.frames) if isinstance(signal, Film) else cast(Photo, signal).image


def _photo(case: Case, segments: pd.DataFrame, card: Card, chosen: int) -> Figure | None:
    if "signal" not in case.parts:
        return None
    image = _still(case)
    return pictures.photograph(pictures.encoded(image), image.size, 330)


def _photo_close_up(case: Case, segment: int, saliency: np.ndarray) -> Figure:
    image = _still(case)
    if saliency.ndim == 3:
        saliency = np.block([list(saliency[:4]), list(saliency[4:])])
    return pictures.photograph(pictures.encoded(pictures.highlighted(image, saliency)), image.size, 280)


def clip(case: Case, unit: int) -> np.ndarray:
    first, last = np.round(case.edges[unit : unit + 2] * spectrogram.RATE).astype(int)
    return cast(Sound, case.parts["signal"]).samples[first:last]


def _sound(case: Case, segments: pd.DataFrame, card: Card, chosen: int) -> Figure:
    unit = segments["unit"].iat[0]
    span, source = case.edges[unit : unit + 2], None
    if case.parts:
        source = _spectrogram(clip(case, unit))
    return pictures.sound(source, spectrogram.centres(), segments, card, span, chosen)


def _spectrogram(samples: np.ndarray) -> str:
    levels = spectrogram.decibels(spectrogram.mel_power(samples))[0]
    return pictures.encoded(pictures.spectrogram_image(levels, np.median(levels, axis=1)))


def _sound_close_up(case: Case, segment: int, saliency: np.ndarray) -> Figure:
    image = pictures.spectrogram_image(
        case.inputs["levels"][segment, 0].astype(float), case.inputs["profile"][segment, 0, 1]
    )
    source = pictures.encoded(pictures.highlighted(image.resize((3 * image.width, 4 * image.height)), saliency[::-1]))
    middle = case.segments[["start", "end"]].iloc[segment].mean()
    return pictures.window(source, spectrogram.centres(), middle - audio.WINDOW_SECONDS / 2, audio.WINDOW_SECONDS)


def _wave_close_up(x: np.ndarray, title: str) -> Callable[[Case, int, np.ndarray], Figure]:
    return lambda case, segment, saliency: recording.close_up(case.inputs["wave"][segment], x, title, saliency)


def _at(start: float) -> str:
    return f" at {recording.clock(start)}"


PICTURES = {
    "ecg": Picture(
        _tracing,
        _wave_close_up(shapes.OFFSETS / cleaning.RATE, "Seconds from the beat"),
        _at,
        caveat="Timing counts too, and is not drawn.",
    ),
    "beats": Picture(
        lambda *_: None, _wave_close_up(np.arange(beats.SAMPLES), "Sample"), lambda start: f" in row {start + 1:.0f}"
    ),
    **dict.fromkeys(
        ("image", "video", "table", "image+table", "video+table"),
        Picture(_photo, _photo_close_up, lambda start: "", "grad-cam"),
    ),
    "audio": Picture(_sound, _sound_close_up, _at, "integrated"),
}


def first_method(card: Card) -> str:
    """Grad-CAM on a public transformer lights up its corners, and Integrated Gradients on a video takes too long."""
    if card.recipe.trunk != "own" and card.recipe.takes.startswith(("image", "video")):
        return "integrated" if card.recipe.takes.startswith("image") else "gradient"
    return PICTURES[card.recipe.takes].saliency

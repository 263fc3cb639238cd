"""Assemble a Case from a picture."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from uqcore.cases.image.formats import read_image
from uqcore.records import OK, Case, Photo, Settings

SIZE = 224
"""The whole frame is squashed to this square, with no crop, so that nothing at its edge goes unseen."""
_SHOWN = 448


def read(path: Path, settings: Settings) -> Case:
    return prepare(read_image(path, _SHOWN), settings.smallest)


def prepare(image: Image.Image, smallest: int) -> Case:
    pixels = np.asarray(image if image.size == (SIZE, SIZE) else _shrunk(image))
    segments = pd.DataFrame(
        {"start": [0.0], "end": 1.0, "unit": 0, "quality": _fault(image, pixels, smallest), "caution": ""}
    )
    if max(image.size) > 2 * _SHOWN:
        image = image.reduce(max(image.size) // _SHOWN)
    return Case({"signal": Photo(image)}, {"pixels": pixels.transpose(2, 0, 1)[None]}, segments, np.array([0.0, 1.0]))


def _shrunk(image: Image.Image) -> Image.Image:
    """Data sets come as small JPEGs, so a pristine original is given the same grain, and sharpness is not news."""
    content = io.BytesIO()
    image.resize((SIZE, SIZE), Image.Resampling.BILINEAR, reducing_gap=3).save(content, "JPEG", quality=85)
    return Image.open(content)


def _fault(image: Image.Image, pixels: np.ndarray, smallest: int) -> str:
    sample = pixels[::4, ::4].reshape(-1, 3).astype(np.float32)
    if sample.std(0).max() < 2:
        return "The picture is blank"
    if min(image.size) < smallest:
        return f"The picture is under {smallest} pixels across"
    return OK

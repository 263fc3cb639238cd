"""Photographs and spectrograms, with saliency or windows marked on them."""

import base64
import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage

from uqcore.plots.recording import marks
from uqcore.plots.style import BLUE, Figure, axis, faint, figure
from uqcore.records import Card

_PITCHES = (100, 250, 500, 1000, 1500)
_DECIBELS = (-8, 28)


def encoded(image: Image.Image) -> str:
    """As an address that holds the picture itself. A heatmap of the same numbers would be 20 times the size."""
    content = io.BytesIO()
    image.save(content, "JPEG", quality=88)
    return "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()


def spectrogram_image(levels: np.ndarray, usual: np.ndarray) -> Image.Image:
    """(bands, frames) decibels, against each band's usual level as the model sees them. Louder is brighter."""
    shade = np.interp(np.nan_to_num(levels - usual[:, None], nan=_DECIBELS[0]), _DECIBELS, (12, 255))
    return Image.fromarray(shade[::-1].astype(np.uint8)).convert("RGB")


def highlighted(image: Image.Image, saliency: np.ndarray) -> Image.Image:
    """The picture in dim grey, glowing orange to yellow where it is salient."""
    smooth = ndimage.gaussian_filter(saliency, 0.012 * max(saliency.shape))
    low, high = np.quantile(smooth, [0.4, 0.995])
    heat = np.asarray(
        Image.fromarray(np.clip((smooth - low) / ((high - low) or 1), 0, 1).astype(np.float32)).resize(
            image.size, Image.Resampling.BILINEAR
        )
    )[..., None]
    glow = (1 - heat) * (213, 94, 0) + heat * (255, 240, 90)
    cover = 0.75 * np.sqrt(heat)
    return Image.fromarray(
        ((1 - cover) * 0.75 * np.asarray(image.convert("L"))[..., None] + cover * glow).astype(np.uint8)
    )


def contact_sheet(frames: Sequence[Image.Image]) -> Image.Image:
    """Four to a line, in the order of time."""
    lines = [
        np.hstack([np.asarray(frame) for frame in frames[first : first + 4]]) for first in range(0, len(frames), 4)
    ]
    return Image.fromarray(np.concatenate(lines))


def _placed(source: str, left: float, width: float, height: float) -> dict[str, object]:
    corner = {"x": left, "y": height, "sizex": width, "sizey": height}
    return {"source": source, "xref": "x", "yref": "y", "sizing": "stretch", "layer": "below", **corner}


def _pitch_axis(centres: np.ndarray, top: float) -> dict[str, object]:
    at = np.interp(_PITCHES, centres, np.linspace(0, 1, len(centres)))
    return axis("Hz", range=[0, top], showgrid=False, tickvals=at, ticktext=_PITCHES)


def photograph(source: str, size: tuple[int, int], height: int) -> Figure:
    return figure(
        [],
        height,
        xaxis=axis(visible=False, range=[0, size[0]]),
        yaxis=axis(visible=False, range=[0, size[1]], scaleanchor="x"),
        images=[_placed(source, 0, *size)],
        margin=dict.fromkeys("lrtb", 0),
    )


def window(source: str, centres: np.ndarray, start: float, seconds: float) -> Figure:
    x = axis("Seconds", range=[start, start + seconds], showgrid=False)
    return figure([], 280, xaxis=x, yaxis=_pitch_axis(centres, 1), images=[_placed(source, start, seconds, 1)])


def sound(
    source: str | None, centres: np.ndarray, segments: pd.DataFrame, card: Card, span: np.ndarray, chosen: int
) -> Figure:
    """One clip, with a bar and a mark for each window. A held-out case has marks but no sound."""
    heights = 1.06 + 0.09 * (np.arange(len(segments)) % 3)
    start, end = segments["start"].to_numpy(), segments["end"].to_numpy()
    bars = {
        "x": np.column_stack([start, end, np.full(len(start), np.nan)]).ravel(),
        "y": np.repeat(heights, 3),
        "mode": "lines",
        "line": {"color": faint(BLUE, 0.35), "width": 2},
        "hoverinfo": "skip",
    }
    frames = [
        {"type": "rect", "x0": first, "x1": last, "y0": 0, "y1": 1.3, "line": {"color": BLUE, "width": 2}}
        for first, last in segments.loc[segments.index == chosen, ["start", "end"]].to_numpy()
    ]
    return figure(
        [bars, marks(segments, card, (start + end) / 2, heights, segments.index.to_numpy(), letters=True)],
        270,
        xaxis=axis(range=span, ticksuffix=" s", showgrid=False),
        yaxis=_pitch_axis(centres, 1.32),
        images=[_placed(source, span[0], span[1] - span[0], 1)] if source else [],
        shapes=frames,
        margin={"l": 52, "r": 4, "t": 2, "b": 24},
    )

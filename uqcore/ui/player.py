"""A recording that the browser can play."""

import io
import wave

import numpy as np
import streamlit as st
lazy import soxr

from uqcore.cases.audio import spectrogram
from uqcore.plots.cases import clip
from uqcore.records import Case, Sound
from uqcore.ui.memory import remembered

_PLAYED_RATE = 16_000


def show(case: Case, unit: int, identity: str) -> None:
    if isinstance(case.parts.get("signal"), Sound):
        st.audio(remembered("clip", (identity, unit), lambda: _playable(clip(case, unit))))


def _playable(samples: np.ndarray) -> bytes:
    """Loud enough to hear, at a rate that every browser plays."""
    loud = np.clip(samples / (np.quantile(np.abs(samples), 0.999) + 1e-9), -1, 1)
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, _PLAYED_RATE, 0, "NONE", ""))
        file.writeframes((soxr.resample(loud, spectrogram.RATE, _PLAYED_RATE) * 24_000).astype("<i2").tobytes())
    return content.getvalue()

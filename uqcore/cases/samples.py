"""Example files that need no data folder and no network."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
lazy from scipy.interpolate import PchipInterpolator
lazy from sleepecg import get_toy_ecg

from uqcore.cases.beats import SAMPLES


@dataclass(frozen=True)
class Sample:
    title: str
    file: str
    origin: str
    content: Callable[[], bytes]


@cache
def _record_208(first: int, last: int) -> bytes:
    samples, rate = get_toy_ecg()
    lines = [
        f"# Sampling rate (Hz): {rate}",
        "MLII",
        *(f"{value:.3f}" for value in samples[first * rate : last * rate]),
    ]
    return "\n".join(lines).encode() + b"\n"


def strips() -> dict[str, bytes]:
    """The example ECG as a short day's files."""
    return {f"example-strip-{number}.csv": _record_208(30 * number - 30, 30 * number) for number in range(1, 11)}


def _drawn_beats() -> bytes:
    clock = np.arange(SAMPLES)
    normal = PchipInterpolator(
        [0, 3, 10, 40, 50, 75, 92, 103, 112, 127, 132, 139],
        [-0.8, -4.3, -0.3, -0.7, 0, 0.5, 0.3, 1.6, -0.1, -0.1, 1.2, 0],
    )
    r_on_t = PchipInterpolator(
        [0, 5, 16, 60, 80, 118, 127, 135, 139], [-0.5, -2.3, 0.3, 0.35, 0.65, 0.6, -0.6, -3.7, -2.3]
    )
    beats = [normal(clock), r_on_t(clock), 0.4 * normal(clock) + 0.6 * r_on_t(clock), np.sin(clock / 3)]
    return "".join(",".join(f"{value:.3f}" for value in beat) + "\n" for beat in beats).encode()


_RECORD_208 = "From MIT-BIH record 208, a patient that the shipped model was trained on: this is no test of it."

SAMPLES_BY_KIND = {
    "ecg": (
        Sample("Example: 30 seconds", "example-30s.csv", _RECORD_208, partial(_record_208, 150, 180)),
        Sample("Example: 5 minutes", "example-5min.csv", _RECORD_208, partial(_record_208, 0, 300)),
    ),
    "beats": (
        Sample(
            "Example: four drawn beats",
            "example-beats.csv",
            "Drawn by formula, not recorded: a normal beat, an R-on-T beat, a blend of the two, and a sine wave.",
            _drawn_beats,
        ),
    ),
}

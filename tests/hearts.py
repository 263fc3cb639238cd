"""Drawn ECGs whose beats are known. They share nothing with the simulation that the model trained on."""

import numpy as np

# Seconds from the R peak, height in mV and width in seconds of each wave.
NORMAL = [(-0.17, 0.12, 0.022), (-0.03, -0.1, 0.009), (0, 1.1, 0.011), (0.03, -0.22, 0.009), (0.26, 0.28, 0.05)]
WIDE = [(-0.02, 0.9, 0.026), (0.04, 0.9, 0.026), (0.28, -0.45, 0.06)]
SHAPES = {"N": NORMAL, "S": [(-0.13, -0.08, 0.02), *NORMAL[1:]], "V": [(0, -1.6, 0.035), (0.24, 0.6, 0.07)], "W": WIDE}


def rhythm(seconds=30, interval=0.8, early=None):
    """(time, kind) for each beat. `early` maps a beat's number to S or V."""
    beats = []
    for number, time in enumerate(np.arange(0.5, seconds - 0.4, interval)):
        kind = (early or {}).get(number, "N")
        beats.append((time + 0.012 * np.sin(time) - 0.33 * interval * (kind != "N"), kind))
    return beats


def draw(beats, seconds=30, rate=360):
    clock = np.arange(round(seconds * rate)) / rate
    lead = sum(0.006 * np.sin(2 * np.pi * hertz * clock + hertz) for hertz in (2.3, 7.7, 13.1, 19.3))
    for time, kind in beats:
        near = slice(*np.searchsorted(clock, [time - 0.5, time + 0.7]))
        for at, height, width in SHAPES[kind]:
            lead[near] += height * np.exp(-0.5 * ((clock[near] - time - at) / width) ** 2)
    return lead


def save(path, lead, rate=360, name="II"):
    header = [f"# Sampling rate (Hz): {rate}"] * bool(rate) + [name] * bool(name)
    path.write_text("\n".join([*header, *(f"{value:.5f}" for value in lead)]) + "\n")
    return path

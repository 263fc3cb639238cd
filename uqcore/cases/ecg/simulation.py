"""Rebuild a patient's own beats into other rhythms and noisier recordings, to train on.

A few dozen patients show few kinds of early beat, and most show none: a network trained on them alone learns the
patients. These strips give every patient every rhythm. Their labels come from the simulation.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, signal

from uqcore.cases.ecg.cleaning import RATE

_CLOCK = np.arange(-0.32, 0.6, 1 / RATE)
"""Seconds from a beat's centre."""
_CENTRE = round(0.32 * RATE)
_ATRIAL = np.interp(_CLOCK, [-0.32, -0.27, -0.09, -0.06], [0, 1, 1, 0])
_QRS = np.interp(_CLOCK, [-0.09, -0.06, 0.06, 0.1], [0, 1, 1, 0])


@dataclass(frozen=True)
class Strip:
    lead: np.ndarray
    """(time,) at RATE."""
    times: np.ndarray
    labels: np.ndarray


def disturb(strip: Strip, rng: np.random.Generator) -> Strip:
    """The same beats, faster or slower, through another filter, with wander, muscle noise and electrode jolts."""
    stretch = np.exp(rng.normal(0, 0.08))
    clock = np.arange(len(strip.lead))
    lead = np.interp(np.arange(0, len(clock) - 1, 1 / stretch), clock, strip.lead)
    lead += rng.uniform(-0.4, 1) * (ndimage.gaussian_filter1d(lead, rng.uniform(2, 12)) - 0.3 * lead)
    height = np.ptp(np.quantile(lead, [0.002, 0.998]))
    seconds = np.arange(len(lead)) / RATE
    lead *= 1 + rng.uniform(0, 0.2) * np.sin(2 * np.pi * rng.uniform(0.15, 0.4) * seconds + rng.uniform(0, 7))
    lead += height * rng.exponential(0.2) * np.sin(2 * np.pi * rng.uniform(0.1, 0.6) * seconds + rng.uniform(0, 7))
    for smoothness, level in ((0.7, 0.015), (5, 0.01), (20, 0.025)):
        noise = ndimage.gaussian_filter1d(rng.normal(size=len(lead)), smoothness)
        bursts = np.exp(rng.uniform(0, 1) * np.interp(seconds, np.arange(60), rng.normal(size=60)))
        lead += height * rng.exponential(level) * bursts * noise / noise.std()
    for _ in range(rng.poisson(3) if rng.random() < 0.25 else 0):
        since = seconds - rng.uniform(0, seconds[-1])
        rise, fall = rng.uniform(0.004, 0.03), rng.uniform(0.01, 0.3)
        lead += height * rng.normal(0, 0.5) * np.exp(-((since / np.where(since < 0, rise, fall)) ** 2))
    return Strip(lead, strip.times * stretch, strip.labels)


def retime(strip: Strip, ventricular: np.ndarray, rng: np.random.Generator) -> Strip:
    """A new rhythm from the strip's normal beats. `ventricular` holds (n, window) of the patient's own V beats."""
    intervals = np.diff(strip.times, prepend=-np.inf, append=-np.inf)
    normal = strip.labels == "N"
    usable = normal & np.roll(normal, 1) & np.roll(normal, -1) & np.isfinite(intervals[:-1] + intervals[1:])
    if usable.sum() < 5:
        return strip
    own = float(np.median(intervals[1:][usable]))
    beats = windows(strip.lead, strip.times[usable])
    # The window reaches into the next beat's P wave, which must not be carried along.
    end = np.clip(own - 0.22, 0.25, 0.58)
    ventricle = np.interp(_CLOCK, [-0.09, -0.06, end - 0.06, end], [0, 1, 1, 0])
    height = np.ptp(np.median(beats, axis=0))

    base = float(np.clip(own * np.exp(rng.normal(0.08, 0.22)), 0.5, 1.9))
    fibrillating = rng.random() < 0.2
    times, labels = _rhythm(base, len(strip.lead) / RATE, fibrillating, rng)
    ectopic_p = rng.uniform(-1.2, 1.2), rng.integers(-8, 14)
    sinus_p = 0 if fibrillating else rng.uniform(0.4, 1.4)
    foci = [_focus(beats[0] * ventricle, ventricular, height, rng) for _ in range(rng.integers(1, 3))]

    lead = np.zeros(len(strip.lead) + 2 * len(_CLOCK))
    for time, label in zip(times, labels, strict=True):
        beat = beats[rng.integers(len(beats))]
        p_wave, complex_ = sinus_p * beat * _ATRIAL, beat * ventricle
        if label == "S":
            p_wave = ectopic_p[0] * np.roll(beat * _ATRIAL, ectopic_p[1])
            complex_ = complex_ * (1 + rng.normal(0, 0.08) * _QRS)
        elif label == "V":
            p_wave, complex_ = 0 * p_wave, foci[rng.integers(len(foci))] * rng.normal(1, 0.08)
        elif label == "F":
            share = rng.uniform(0.3, 0.6)
            complex_ = share * foci[0] + (1 - share) * complex_
        first = len(_CLOCK) + round(time * RATE) - _CENTRE
        lead[first : first + len(_CLOCK)] += p_wave + complex_
    lead = lead[len(_CLOCK) : -len(_CLOCK)]
    if fibrillating:
        waves = signal.sosfilt(signal.butter(2, (4, 8), "band", fs=RATE, output="sos"), rng.normal(size=len(lead)))
        lead += height * rng.uniform(0.005, 0.04) * waves / waves.std()
    return Strip(lead, times, labels)


def windows(lead: np.ndarray, times: np.ndarray) -> np.ndarray:
    """(beats, window), each levelled on the stretch just before its QRS complex."""
    cut = lead.take(np.round((times[:, None] + _CLOCK) * RATE).astype(int), mode="clip")
    return cut - np.median(cut[:, (_CLOCK > -0.12) & (_CLOCK < -0.06)], axis=1, keepdims=True)


def _focus(normal: np.ndarray, ventricular: np.ndarray, height: float, rng: np.random.Generator) -> np.ndarray:
    """One ventricular shape: the patient's own, redrawn, or a widened normal complex with an opposed T wave."""
    if len(ventricular) and rng.random() < 0.6:
        shape = ventricular[rng.integers(len(ventricular))] * np.interp(_CLOCK, [-0.15, -0.1, 0.32, 0.42], [0, 1, 1, 0])
        shape = np.interp(_CLOCK * rng.uniform(0.85, 1.25), _CLOCK, shape)
    else:
        shape = np.interp(_CLOCK / rng.uniform(1.4, 2.4), _CLOCK, ndimage.gaussian_filter1d(normal * _QRS, 2))
        shape += rng.uniform(-0.8, 0.8) * np.roll(shape, rng.integers(6, 16))
        t_wave = np.exp(-(((_CLOCK - rng.uniform(0.2, 0.32)) / rng.uniform(0.06, 0.1)) ** 2))
        shape -= np.copysign(rng.uniform(0.15, 0.45) * np.ptp(shape), shape.sum()) * t_wave
    return shape * rng.choice([-1, 1]) * height * np.exp(rng.normal(0.1, 0.35)) / (np.ptp(shape) + 1e-12)


def _rhythm(
    base: float, duration: float, fibrillating: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Beat times and labels: sinus rhythm that sways with breathing, or fibrillation, with early beats in it."""
    sway, breath, scatter = min(rng.exponential(0.05), 0.18), rng.uniform(3, 9), rng.uniform(0.12, 0.28)
    atrial = 0 if fibrillating else rng.choice([0, 0.05, 0.2, 0.7], p=[0.25, 0.35, 0.25, 0.15])
    ventricular = rng.choice([0, 0.05, 0.2, 0.7], p=[0.45, 0.3, 0.18, 0.07])
    blocked = rng.choice([0, 0.08], p=[0.88, 0.12])
    run = rng.choice([1, 0.6, 0.25], p=[0.6, 0.2, 0.2])
    early, coupling = rng.uniform(0.4 if base > 1 else 0.55, 0.84), rng.uniform(0.5, 0.9)

    time = rng.uniform(-base, 0)
    beats: list[tuple[float, str]] = []
    while time < duration:
        beats.append((time, "N"))
        swing = rng.normal(0, scatter) if fibrillating else sway * np.sin(2 * np.pi * time / breath)
        interval = max(0.3, base * np.exp(swing + rng.normal(0, 0.015)))
        if rng.random() < atrial:
            for _ in range(rng.geometric(run)):
                time += max(0.3, interval * early * rng.normal(1, 0.04))
                beats.append((time, "S"))
            time += interval * rng.uniform(1, 1.35)
        elif rng.random() < ventricular:
            fused = not fibrillating and rng.random() < 0.08
            step = interval * rng.uniform(0.92, 1) if fused else max(0.3, min(base, 1) * coupling * rng.normal(1, 0.05))
            for _ in range(1 if fused else rng.geometric(0.85)):
                time += step
                beats.append((time, "F" if fused else "V"))
            interpolated = interval - step > 0.45 and rng.random() < 0.3
            time += max(0.4, (1.08 if interpolated else 2) * interval - step)
        else:
            time += interval * (rng.uniform(1.6, 2) if rng.random() < blocked else 1)
    times, labels = zip(*(beat for beat in beats if -0.3 < beat[0] < duration), strict=True)
    return np.array(times), np.array(labels)

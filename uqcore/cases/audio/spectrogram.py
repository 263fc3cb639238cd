"""Mel spectrograms of a stethoscope recording, on a scale that its loudness does not move."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array
lazy from librosa.filters import mel
lazy from scipy.fft import rfft

from uqcore.cases.order import quantiles

RATE, HOP, BANDS = 4000, 64, 64
LOWEST, HIGHEST = 60, 1800
"""Hz. The top stays clear of where resamplers and codecs cut a 4 kHz file off."""
_FFT = 256
_TAPERS = (256, 64)
"""Samples. A wheeze is narrow in frequency and needs the long one; a crackle is brief and needs the short one."""
FLOOR = -55.0
"""Decibels below the loudest band. Under this lies only the recorder's own noise."""


@cache
def _filters() -> np.ndarray:
    return mel(sr=RATE, n_fft=_FFT, n_mels=BANDS, fmin=LOWEST, fmax=HIGHEST)


@cache
def _sparse_filters() -> csr_array:
    """A dense product would wake BLAS's threads, which then spin against torch's and double the network's time."""
    return csr_array(_filters())


@cache
def centres() -> np.ndarray:
    """Each band's frequency in Hz."""
    return _filters() @ np.fft.rfftfreq(_FFT, 1 / RATE) / _filters().sum(1)


def mel_power(samples: np.ndarray) -> np.ndarray:
    """(2, BANDS, frames). The transform is SciPy's, since librosa's takes seconds to compile when first used."""
    frames = sliding_window_view(np.pad(samples - samples.mean(), _FFT // 2, "reflect"), _FFT)[::HOP]
    tapers = np.stack([np.pad(np.hanning(size), (_FFT - size) // 2) / np.sqrt(size) for size in _TAPERS])
    spectra = rfft(frames * tapers[:, None].astype(np.float32))
    return np.stack([_sparse_filters() @ power.T for power in spectra.real**2 + spectra.imag**2])


def decibels(power: np.ndarray) -> np.ndarray:
    """Relative to the usual level of the loudest band."""
    level = max(quantiles(power[0], 0.5).max(), 1e-4 * power[0].mean(1).max(), 1e-20)
    return 10 * np.log10(power / level + 10 ** (FLOOR / 10))


def profile(levels: np.ndarray) -> np.ndarray:
    """(2, 3, BANDS): the quiet, usual and loud level of each band. It tells the stethoscope more than the lung."""
    return quantiles(levels, np.array([0.15, 0.5, 0.9])).transpose(0, 2, 1).astype(np.float32)


def is_hiss(power: np.ndarray, variance: float, above: float) -> bool:
    """Whether, above that frequency, there is little but white noise of that variance."""
    bands = centres() > above
    expected = variance * _filters()[bands].sum(1).mean() * np.mean(np.hanning(_FFT) ** 2)
    return bool(variance and np.quantile(power[0, bands].mean(0), 0.9) < 8 * expected)

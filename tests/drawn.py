"""Drawn pictures and sounds, for tests that need no data folder."""

import av
import numpy as np
from PIL import Image
from scipy import ndimage, signal

RATE = 4000


def lesion(seed=0, size=(600, 450), colour=(120, 75, 55), radius=0.5):
    """A mottled patch on skin."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[-1 : 1 : size[1] * 1j, -1 : 1 : size[0] * 1j]

    def mottle(width):
        noise = ndimage.gaussian_filter(rng.normal(size=x.shape), width * size[0] / 600)
        return noise / noise.std()

    inside = np.clip((radius - np.hypot(1.1 * x, y) + 0.08 * radius * mottle(18)) * 3.5 / radius, 0, 1)[..., None]
    skin = np.array([222, 165, 160]) + (3 * mottle(1.5) + 3 * mottle(20) - 14 * (x**2 + y**2))[..., None]
    patch = np.array(colour) + (11 * mottle(3) + 9 * mottle(14))[..., None]
    grain = rng.normal(0, 2, (*x.shape, 3))
    return Image.fromarray(np.clip(skin + inside * (patch - skin) + grain, 0, 255).astype(np.uint8))


def breathing(seed=0, seconds=9.2, wheeze=0.0):
    """Muffled noise that swells with each breath, and a whistle on it if asked."""
    rng = np.random.default_rng(seed)
    clock = np.arange(round(seconds * RATE)) / RATE
    swell = np.maximum(np.sin(2 * np.pi * clock / 1.9), 0) ** 2
    response = signal.firwin2(
        257, [0, 50, 100, 200, 400, 600, 900, 2000], [0, 0.4, 1, 0.55, 0.1, 0.02, 0.001, 0], fs=RATE
    )
    noise = signal.lfilter(response, 1, rng.normal(size=len(clock)))
    whistle = np.sin(2 * np.pi * np.cumsum(380 + 40 * np.sin(2 * np.pi * clock / 1.9 + 1)) / RATE)
    return 0.03 * ((0.25 + swell) * noise / noise.std() + wheeze * (swell > 0.1) * np.sqrt(swell) * whistle)


def film(path, seed, moving, frames=12, codec="mpeg4"):
    still = np.asarray(lesion(seed, (96, 96)))
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=10)
        stream.codec_context.width = stream.codec_context.height = 96
        for number in range(frames):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.roll(still, 8 * number * moving, 1), format="rgb24"))
            )
        container.mux(stream.encode())
    return path

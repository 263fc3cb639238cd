"""Any depth, transparency or colour space → what a viewer would show, in 8-bit sRGB."""

import functools
import io

import numpy as np
from PIL import ExifTags, Image, ImageCms


def eight_bit(image: Image.Image) -> Image.Image:
    """In L, RGB or CMYK, the modes that a colour profile describes."""
    if image.mode.startswith(("I", "F")):
        grey = _levels(np.asarray(image))
        # Pillow inverts a white-is-zero TIFF only up to 8 bits.
        inverted = getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == 0
        return Image.fromarray(255 - grey if inverted else grey)
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        white = Image.new("RGB", image.size, "white")
        white.paste(layer, mask=layer)
        return white.convert("L") if image.mode in ("L", "LA") else white
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """A new image, which keeps nothing of the decoder's tags."""
    transform = _transform(profile, image.mode) if profile else None
    return image.convert("RGB") if transform is None else transform.apply(image)


def stretch(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """`low` becomes 0 and `high` 255."""
    return np.rint((values.astype(np.float32) - low) * (255 / (high - low or 1))).clip(0, 255).astype(np.uint8)


def _levels(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0, neginf=0)
    low, high = float(values.min()), float(values.max())
    if low < 0 or high >= 2**16:
        return stretch(values, low, high)
    if values.dtype.kind == "f" and high < 256:
        return stretch(values, 0, 1 if high < 1.5 else 255)  # Filters overshoot 1 a little.
    # Cameras keep 8 or 12 bits in 16. Taken as 16, such a picture would be black.
    bits = next(bits for bits in (8, 12, 16) if high < 2**bits)
    return (values.astype(np.uint16) >> (bits - 8)).astype(np.uint8)


@functools.lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where the profile is unusable, or changes nothing."""
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    # Its name does not tell: one phone's wide profile is called "DCI-P3 D65 Gamut with sRGB Transfer".
    probe = Image.frombytes("RGB", (4, 1), bytes([200, 90, 70, 70, 180, 90, 60, 90, 200, 64, 64, 64])).convert(mode)
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > 1 else None

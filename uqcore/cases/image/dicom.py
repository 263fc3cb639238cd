"""A DICOM file → its one frame, as a viewer shows it."""

import bisect
import logging
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image
from pydicom import pixels, uid

from uqcore.cases import limits, signatures
from uqcore.cases.image.colour import stretch
from uqcore.records import InputError

# pydicom quotes the value of a malformed tag in its warnings and its log, and tags identify patients.
warnings.filterwarnings("ignore", module=r"pydicom\.")
logging.getLogger("pydicom").propagate = False

_EXPORT = "Export the picture from the viewer as PNG or JPEG."


def read(path: Path) -> Image.Image:
    tags = pydicom.dcmread(path, force=True, defer_size="1 MB")
    if "Rows" not in tags:
        raise InputError(f"The DICOM file holds no picture, or is cut short. {_EXPORT}")
    limits.check_pixels(tags.Columns, tags.Rows)
    _check_frames(int(tags.get("NumberOfFrames") or 1))
    _check_alone(path, tags)
    syntax = tags.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian).value
    if not pixels.get_decoder(syntax).is_available:
        raise InputError(f"The DICOM file is compressed in a way that is not read, such as JPEG-LS. {_EXPORT}")
    values = pixels.pixel_array(tags)  # YBR comes out as RGB.
    _check_frames(values.size // (tags.Rows * tags.Columns * tags.SamplesPerPixel))  # The tag may understate them.
    if tags.PhotometricInterpretation == "PALETTE COLOR":
        values = pixels.apply_color_lut(values, tags)[..., :3]
        shown = stretch(values, 0, 255 if values.max() < 256 else 65535)
    elif values.ndim == 3:
        shown = values if values.dtype == np.uint8 else stretch(values, 0, 2**tags.BitsStored - 1)
    else:
        shown = _grey(values, tags)
    image = Image.fromarray(255 - shown if tags.PhotometricInterpretation == "MONOCHROME1" else shown)
    image.info["icc_profile"] = tags.get("ICCProfile")
    return image


def _check_frames(frames: int) -> None:
    if frames > 1:
        raise InputError(
            f"This is a multi-frame DICOM, a series or a clip, and this model takes one picture. {_EXPORT}"
        )


def _check_alone(path: Path, tags: pydicom.Dataset) -> None:
    """A slice beside others of its series. The photographs of one visit share a series too, and each is a case."""
    if not tags.get("SeriesInstanceUID") or tags.get("Modality") in ("XC", "DMS"):
        return
    names = sorted(path.parent.iterdir())
    at = bisect.bisect_left(names, path)
    for other in names[max(0, at - 2) : at + 3]:
        if other.is_file() and signatures.of_file(other).format == "dicom":
            with suppress(Exception):  # A damaged neighbour is not this file's fault.
                theirs = pydicom.dcmread(other, force=True, specific_tags=["SeriesInstanceUID", "SOPInstanceUID"])
                if theirs.SeriesInstanceUID == tags.SeriesInstanceUID and theirs.SOPInstanceUID != tags.SOPInstanceUID:
                    break
    else:
        return
    raise InputError(f"This is one slice of a DICOM series, and this model takes one picture. {_EXPORT}")


def _grey(stored: np.ndarray, tags: pydicom.Dataset) -> np.ndarray:
    values = pixels.apply_modality_lut(stored, tags)
    if tags.get("VOILUTSequence"):
        bits = tags.VOILUTSequence[0].LUTDescriptor[2]
        return stretch(pixels.apply_voi(np.rint(values).astype(np.int32), tags), 0, 2**bits - 1)
    if tags.get("WindowCenter") is not None and tags.get("WindowWidth"):
        # pydicom's output range depends on several tags, so ask it where the two ends land.
        with np.errstate(over="ignore"):
            low, high = pixels.apply_windowing(np.array([-np.inf, np.inf]), tags)
            return stretch(pixels.apply_windowing(values, tags), low, high)
    if values.dtype == np.uint8:
        return values
    return stretch(values, float(values.min()), float(values.max()))

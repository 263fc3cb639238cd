"""An image file → upright 8-bit RGB."""

import importlib
import itertools
import warnings
import zipfile
import zlib
from pathlib import Path

from PIL import ExifTags, Image, ImageSequence

from uqcore.cases import limits, signatures
from uqcore.cases.image import colour
from uqcore.records import InputError
lazy from uqcore.cases.image import dicom

SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif", ".heic", ".heif", ".avif", ".dcm")
"""For finding pictures in a folder. A file is read by its content."""

# Pillow's classes are called directly: `Image.open` would try every format, and some of those run other programs.
_DECODERS = {
    "jpeg": "PIL.JpegImagePlugin.JpegImageFile",  # Of an MPO it reads the photo, and not the depth or gain map.
    "png": "PIL.PngImagePlugin.PngImageFile",
    "tiff": "PIL.TiffImagePlugin.TiffImageFile",
    "webp": "PIL.WebPImagePlugin.WebPImageFile",
    "bmp": "PIL.BmpImagePlugin.BmpImageFile",
    "gif": "PIL.GifImagePlugin.GifImageFile",
    "avif": "PIL.AvifImagePlugin.AvifImageFile",
    "heif": "pillow_heif.HeifImageFile",
}
_TURN = Image.Transpose
_UPRIGHT = {
    2: _TURN.FLIP_LEFT_RIGHT,
    3: _TURN.ROTATE_180,
    4: _TURN.FLIP_TOP_BOTTOM,
    5: _TURN.TRANSPOSE,
    6: _TURN.ROTATE_270,
    7: _TURN.TRANSVERSE,
    8: _TURN.ROTATE_90,
}
_TAG = ExifTags.Base
_ONE = "and this model takes one picture. Export the one to assess as PNG or JPEG."
_DAMAGED = "The picture is damaged, cut short or stored in a rare way. Copy it again, or export it as PNG or JPEG."

# Set once, since setting them around each read is not safe in threads. Pillow's decoders check its own limit, which is
# below a large phone photo and cannot be set for one file. Cameras often write faulty EXIF, which does no harm here.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, limits.MAX_PIXELS)
warnings.filterwarnings("error", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")


def read_image(path: Path, at_least: int) -> Image.Image:
    """Upright 8-bit sRGB with no metadata. A large picture is shrunk, but not below `at_least` on its shorter side."""
    try:
        _refuse_stacks(path)
        limits.check_file(path)
        signature = signatures.of_file(path)
        if signature.format == "dicom":
            return _shrunk_srgb(dicom.read(path), at_least)
        if signature.format not in _DECODERS:
            raise signature.refusal("a picture", "JPEG, PNG, TIFF, WebP, HEIC or DICOM")
        return _decode(path, signature.format, at_least)
    except InputError, ImportError:
        raise
    except Image.DecompressionBombError, Image.DecompressionBombWarning:
        raise InputError(limits.TOO_MANY_PIXELS) from None
    except Exception:  # The decoders raise a dozen types, and their words may quote a patient's tags.
        raise InputError(_DAMAGED) from None


def _decode(path: Path, name: str, at_least: int) -> Image.Image:
    module, _, decoder = _DECODERS[name].rpartition(".")
    with path.open("rb") as file:
        image = getattr(importlib.import_module(module), decoder)(file)
        limits.check_pixels(*image.size)
        if name == "tiff":
            _check_tiff(image, path.stat().st_size)
        elif getattr(image, "is_animated", False):
            raise InputError(f"This is an animated or multi-frame {name.upper()}, {_ONE}")
        image.draft(None, (at_least, at_least))
        image.load()
        turn = _turn(image)  # After loading: the TIFF decoder turns the picture itself, and drops the tag.
        result = _shrunk_srgb(image, at_least)
    return result if turn is None else result.transpose(turn)


def _turn(image: Image.Image) -> Image.Transpose | None:
    try:
        return _UPRIGHT.get(image.getexif().get(_TAG.Orientation, 1))
    except SyntaxError, ValueError:  # Unreadable EXIF: viewers too show the picture as it is stored.
        return None


def _shrunk_srgb(image: Image.Image, at_least: int) -> Image.Image:
    profile = image.info.get("icc_profile")
    image = colour.eight_bit(image)
    if (factor := min(image.size) // at_least) > 1:
        image = image.reduce(factor)
    image = colour.srgb(image, profile)
    image.info = {}
    return image


def _check_tiff(image: Image.Image, size: int) -> None:
    # A page marked as reduced is a thumbnail of another.
    pages = (page for page in ImageSequence.Iterator(image) if not page.getexif().get(_TAG.NewSubfileType, 0) & 1)
    if len(list(itertools.islice(pages, 2))) > 1:
        raise InputError(f"This is a multi-page TIFF, {_ONE}")
    image.seek(0)
    tags = image.getexif()
    if tags.get(_TAG.NewSubfileType, 0) & 1:
        raise InputError("This is a camera's raw file, or a TIFF that opens on a thumbnail. Export it as PNG or JPEG.")
    # libtiff would print its own complaint about a file that is cut short.
    blocks = getattr(image, "tag_v2", {})
    for starts, lengths in ((_TAG.StripOffsets, _TAG.StripByteCounts), (_TAG.TileOffsets, _TAG.TileByteCounts)):
        if any(sum(block) > size for block in zip(blocks.get(starts, ()), blocks.get(lengths, ()), strict=False)):
            raise InputError(_DAMAGED)


def _refuse_stacks(path: Path) -> None:
    """Name a volume or a series, of which one slice would say little."""
    inside: list[str] = []
    if path.is_dir():
        files = (file for file in path.rglob("*") if file.is_file())
        inside = [signatures.of_file(file).format for file in itertools.islice(files, 20)]
    elif path.is_file():
        inside = [signatures.of_file(path).format]
        if inside == ["gzip"]:
            with path.open("rb") as file:
                inside = [signatures.of_bytes(zlib.decompressobj(31).decompress(file.read(4096), 512)).format]
        elif inside == ["zip"] and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                members = [member for member in archive.infolist() if member.file_size and not member.flag_bits & 1]
                inside = [signatures.of_bytes(archive.open(member).read(512)).format for member in members[:20]]
    if "nifti" in inside:
        raise InputError(f"This is a NIfTI volume, {_ONE}")
    if inside.count("dicom") > 1:
        raise InputError(f"This is a DICOM series, {_ONE}")

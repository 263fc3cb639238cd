import gzip
import io
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageCms

from pictures import dicom, png, saved
from uqcore.cases.image.formats import read_image
from uqcore.records import InputError

Y, X = np.mgrid[:48, :64]
RGB = np.stack([60 + 3 * X, 40 + 4 * Y, 200 - X - Y], axis=-1).astype(np.uint8)
GREY = (4 * X + Y // 16).astype(np.uint8)
TWIN = Image.fromarray(RGB)


@pytest.fixture
def read(tmp_path, capfd):
    def read(content, at_least=48):
        path = tmp_path / "lésion, 1.JPG"
        path.write_bytes(content)
        image = read_image(path, at_least)
        assert (type(image), image.mode, image.info, dict(image.getexif())) == (Image.Image, "RGB", {}, {})
        return np.asarray(image).astype(int)

    yield read
    assert capfd.readouterr().err == ""


@pytest.fixture
def refusal(read, tmp_path):
    def refusal(content):
        with pytest.raises(InputError) as caught:
            read(content)
        message = str(caught.value)
        assert "\n" not in message and str(tmp_path) not in message and "Doe" not in message
        return message

    return refusal


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "AVIF"])
def test_a_small_picture_keeps_its_pixels(read, kind):
    content = saved(TWIN, kind)
    assert np.array_equal(read(content), Image.open(io.BytesIO(content)).convert("RGB"))


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_large_picture_shrinks_no_further_than_asked(read, kind):
    assert read(saved(TWIN.resize((640, 480)), kind), 100).shape == (120, 160, 3)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF"])
def test_every_orientation_comes_out_upright(read, kind):
    flipped = RGB.transpose(1, 0, 2)
    stored = [RGB, RGB[:, ::-1], RGB[::-1, ::-1], RGB[::-1], flipped, flipped[::-1], flipped[::-1, ::-1]]
    for orientation, pixels in enumerate([*stored, flipped[:, ::-1]], 1):
        exif = Image.Exif()
        exif[0x0112], exif[0x013B] = orientation, "Doe"
        options = {} if kind == "TIFF" else {"quality": 95}
        assert np.abs(read(saved(Image.fromarray(pixels), kind, exif=exif.tobytes(), **options)) - RGB).mean() < 2


def test_faulty_exif_does_no_harm(read):
    for kind in ("JPEG", "PNG", "WEBP"):
        assert read(saved(TWIN, kind, exif=b"Exif\0\0nonsense")).shape == RGB.shape


def test_transparency_lies_on_white(read):
    alpha = np.where(X < 8, 0, 255).astype(np.uint8)
    for pixels in (RGB, GREY[..., None]):
        content = saved(Image.fromarray(np.dstack([pixels, alpha])), "PNG")
        assert (read(content) == np.where(alpha[..., None], pixels, 255)).all()
    palette = Image.fromarray((X // 32).astype(np.uint8))
    palette.putpalette([0, 0, 0, 9, 8, 7])
    assert read(saved(palette, "PNG", transparency=0))[0, [0, -1]].tolist() == [[255, 255, 255], [9, 8, 7]]


def test_cmyk(read):
    assert np.array_equal(read(saved(TWIN.convert("CMYK"), "TIFF")), RGB)
    assert np.abs(read(saved(TWIN.convert("CMYK"), "JPEG", quality=95)) - RGB).max() < 4


def test_colour_profiles(read):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    for profile in (srgb, b"not a profile"):
        assert np.array_equal(read(saved(TWIN, "PNG", icc_profile=profile)), RGB)
    assert np.abs(read(saved(TWIN, "PNG", icc_profile=swapped)) - RGB[..., ::-1]).max() <= 1
    assert np.abs(read(saved(TWIN, "HEIF", icc_profile=swapped, quality=95)) - RGB[..., ::-1]).mean() < 2


@pytest.mark.parametrize(
    ("kind", "dtype", "scale"),
    [("PNG", "u2", 257), ("PNG", "u2", 16), ("TIFF", ">u2", 256), ("TIFF", "f4", 1 / 255), ("TIFF", "f4", 1)],
)
def test_deep_grey_is_scaled(read, kind, dtype, scale):
    deep = (GREY * float(scale)).astype(dtype)
    assert (read(saved(Image.fromarray(deep), kind)) == GREY[..., None]).all()


def test_deep_colour_is_scaled(read):
    rows = b"".join(b"\0" + (row * 257.0).astype(">u2").tobytes() for row in RGB)
    assert np.array_equal(read(png(64, 48, 16, 2, rows)), RGB)


def test_a_phone_photo_with_a_second_frame_is_one_photo(read):
    content = saved(TWIN, "MPO", save_all=True, append_images=[Image.new("RGB", (8, 8))])
    assert np.array_equal(read(content), read(saved(TWIN, "JPEG")))


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "PNG", "WEBP"])
def test_several_frames_are_refused_by_name(refusal, kind):
    assert f"{kind}, and this model takes one" in refusal(
        saved(TWIN, kind, save_all=True, append_images=[TWIN.rotate(180)])
    )


def test_colour_dicom(read):
    assert np.array_equal(read(dicom(RGB, "RGB")), RGB)
    assert np.array_equal(read(dicom(RGB, "RGB", bare=True)), RGB)
    assert np.abs(read(dicom(np.asarray(TWIN.convert("YCbCr")), "YBR_FULL")) - RGB).max() <= 3
    jpeg = saved(TWIN, "JPEG")
    assert np.abs(read(dicom(RGB, "YBR_FULL_422", jpeg)) - read(jpeg)).max() <= 1
    table, tags = np.stack([np.arange(256), np.arange(256)[::-1], np.full(256, 9)], axis=1), {}
    for name, levels in zip(("Red", "Green", "Blue"), table.T, strict=True):
        tags[f"{name}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tags[f"{name}PaletteColorLookupTableData"] = (levels * 257).astype("<u2").tobytes()
    assert np.array_equal(read(dicom(GREY, "PALETTE COLOR", **tags)), table[GREY])


def test_grey_dicom(read):
    twin = GREY[..., None]
    assert (read(dicom(GREY, "MONOCHROME2")) == twin).all()
    assert (read(dicom(255 - GREY, "MONOCHROME1")) == twin).all()
    window = {"RescaleSlope": 0.5, "RescaleIntercept": -1000, "WindowCenter": [128, 0], "WindowWidth": [256, 9]}
    stored = (GREY.astype(np.int16) + 1000) * 2
    assert (read(dicom(stored, "MONOCHROME2", **window)) == twin).all()
    assert (read(dicom(stored, "MONOCHROME1", **window)) == 255 - twin).all()
    unwindowed = read(dicom(stored, "MONOCHROME2"))
    assert (unwindowed.min(), unwindowed.max()) == (0, 255)


def test_no_dicom_tag_reaches_a_warning_or_a_log(tmp_path):
    content = dicom(RGB, "RGB", NumberOfFrames="11111111").replace(b"11111111", b"Doe^Jane")
    (tmp_path / "a").write_bytes(content)
    script = (
        "import logging, pathlib, sys; from uqcore.cases.image.formats import read_image; logging.basicConfig(); "
        "assert not {'pydicom', 'pillow_heif'} & set(sys.modules); read_image(pathlib.Path(sys.argv[1]), 9)"
    )
    errors = subprocess.run([sys.executable, "-c", script, tmp_path / "a"], capture_output=True, text=True).stderr
    assert "InputError" in errors and "Doe" not in errors


def test_stacks_are_refused_by_name(refusal, tmp_path):
    assert "multi-frame DICOM" in refusal(dicom(np.stack([GREY, GREY]), "MONOCHROME2"))
    nifti = struct.pack("<i", 348).ljust(344, b"\0") + b"n+1\0" + bytes(99)
    assert "NIfTI volume" in refusal(nifti)
    assert "NIfTI volume" in refusal(gzip.compress(nifti))
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in ("IM1", "IM2"):
            archive.writestr(f"series/{name}", dicom(GREY, "MONOCHROME2"))
        archive.extractall(tmp_path)
    assert "DICOM series" in refusal(buffer.getvalue())
    with pytest.raises(InputError, match="DICOM series"):
        read_image(tmp_path / "series", 48)


@pytest.mark.filterwarnings("ignore:End of file")  # pytest resets the filter that silences pydicom.
def test_a_file_cut_short(refusal):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8))
    files = [saved(noise, kind) for kind in ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "HEIF", "AVIF")]
    for content in [*files, dicom(RGB, "RGB"), dicom(np.asarray(noise), "YBR_FULL_422", files[0])]:
        for length in (140, len(content) * 2 // 3):
            assert "cut short" in refusal(content[:length])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"%PDF-1.7", "a PDF, not a picture"),
        (b"RIFF\0\0\0\0WAVE", "a sound, not a picture"),
        (b"age,sex\n64,f\n", "a table"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a picture"),
        (b"\1\2\3", "not read as a picture"),
    ],
)
def test_the_wrong_kind_of_file(refusal, content, message):
    assert message in refusal(content)


@pytest.mark.filterwarnings("error")
def test_the_limit_on_pixels(refusal):
    assert "210 megapixels" in refusal(png(20_000, 11_000, 8, 2))
    assert "limit" in refusal(dicom(GREY, "MONOCHROME2", Rows=20_000, Columns=20_000))
    jpeg = saved(TWIN, "JPEG").replace(struct.pack(">BHH", 8, 48, 64), struct.pack(">BHH", 8, 12_240, 16_320))
    assert "cut short" in refusal(jpeg[:-20])  # 200 megapixels pass the limit, and reach the decoder.
    assert "limit" in refusal(jpeg.replace(struct.pack(">H", 12_240), struct.pack(">H", 14_000)))

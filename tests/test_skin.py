"""The shipped `skin` model, from files to verdicts."""

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw
from sklearn.datasets import load_sample_images

import uqcore
from drawn import lesion


@pytest.fixture(scope="module")
def skin():
    return uqcore.load("skin")


@pytest.fixture
def assess(skin, tmp_path):
    def run(image, name="picture.png", **options):
        image.save(tmp_path / name, **options)
        return skin.assess(tmp_path / name)

    return run


def screenshot():
    image = Image.new("RGB", (1280, 720), "white")
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, 1280, 60), "#2b579a")
    for line in range(20):
        pen.text((40, 90 + 30 * line), "Please find the referral letter attached. " * 3, "black", font_size=18)
    return image


HOLIDAY = [Image.fromarray(pixels) for pixels in load_sample_images().images]
NOT_SKIN = {
    "white": Image.new("RGB", (600, 450), "white"),
    "black": Image.new("RGB", (600, 450)),
    "skin-coloured": Image.new("RGB", (600, 450), (222, 165, 160)),
    "noise": Image.fromarray(np.random.default_rng(0).integers(256, size=(450, 600, 3), dtype=np.uint8)),
    "screenshot": screenshot(),
    "temple": HOLIDAY[0],
    "flower": HOLIDAY[1],
    "flower, small and enlarged": HOLIDAY[1].resize((32, 32)).resize((600, 600)),
    "grey, as an X-ray is": lesion().convert("L"),
}


@pytest.mark.parametrize("name", NOT_SKIN)
def test_what_is_not_dermoscopy_is_rejected(assess, name):
    result = assess(NOT_SKIN[name])
    assert (result.verdict, result.finding, result.probabilities) == ("reject", None, None)


def test_a_picture_saved_another_way_gets_the_same_numbers(assess):
    image, exif = lesion(), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    twins = [
        assess(image.transpose(Image.Transpose.ROTATE_90), exif=exif),
        assess(image.convert("RGBA")),
        assess(image, "named.JPG", format="WEBP", lossless=True),
        assess(image.convert("CMYK"), "print.tiff"),
    ]
    alpha = assess(image).segments.filter(like="alpha_")
    assert all(twin.segments.filter(like="alpha_").equals(alpha) for twin in twins)


def test_the_card_says_what_the_model_is_not_for(skin):
    about = skin.card.about
    assert skin.policy.serious == ("akiec", "bcc", "mel") and "dermoscopy only" in skin.takes
    assert "squamous" in about.looks_for and any("Dark skin" in limit for limit in about.limits)


@pytest.mark.parametrize("name", ["ISIC_0024367", "ISIC_0024793"])
def test_a_full_size_original_gets_its_shrunk_copys_finding(skin, data, name):
    original = skin.assess(data / "as_saved" / f"ham10000_{name}.jpg")
    assert original.verdict != "reject"
    shrunk = skin.assess(data / "ham10000" / "images" / f"{name}.jpg")
    assert original.finding == shrunk.finding and original.probabilities == pytest.approx(
        shrunk.probabilities, abs=0.03
    )

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
import wfdb
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from scipy.ndimage import gaussian_filter
from typer.testing import CliRunner

from hearts import draw, rhythm, save
from uqcore.cli.data import app
from uqcore.data.audit import audit, without_leaks
from uqcore.data.manifest import Manifest, read_manifest
from uqcore.data.splits import check_trainable
from uqcore.records import InputError


def listed(folder, *rows):
    """Each row is `file,group,split`, and the first is row 2."""
    lines = [f"{'ab'[number % 2]},{row}" for number, row in enumerate(rows)]
    (folder / "manifest.csv").write_text("\n".join(["label,file,group,split", *lines]) + "\n")
    return read_manifest(folder)


def found(manifest):
    return [(leak.kind, *leak.rows) for leak in audit(manifest)]


def lesion(seed):
    """Always the same dark spot, on skin whose texture is the seed's."""
    texture = gaussian_filter(np.random.default_rng(seed).normal(0, 60, (180, 240)), 3)
    spot = np.hypot(*np.ogrid[-90:90, -120:120]) < 35
    return Image.fromarray(((190 - 110 * spot + texture)[..., None] * [1, 0.8, 0.75]).astype(np.uint8))


def breathing(seed, padding=0):
    noise = gaussian_filter(np.random.default_rng(seed).normal(0, 0.2, 12000), 1.5)
    return np.pad(noise * np.sin(np.arange(12000) / 1500) ** 2, (0, padding))


@pytest.fixture
def lesions(tmp_path):
    for seed in range(6):
        lesion(seed).save(tmp_path / f"{seed}.png")
    return tmp_path


def test_a_group_a_file_and_a_copy_are_each_named_once(lesions):
    shutil.copy(lesions / "3.png", lesions / "copy.png")
    rows = ("0.png,p,", "1.png,p,test", "2.png,q,train", "./2.png,r,val", "copy.png,s,test", "3.png,t,val", "4.png,p,")
    leaks = audit(listed(lesions, *rows))
    assert [leak.sentence for leak in leaks] == [
        "Rows 2 and 3: the group 'p' is in both 'train' and 'test'.",
        "Rows 4 and 5: the file '2.png' is in both 'train' and 'val'.",
        "Rows 7 and 6: '3.png' in 'val' is a copy of 'copy.png' in 'test'.",
    ]
    assert leaks[2].splits == ("val", "test")


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image.resize((128, 128)),
        lambda image: image.resize((800, 600)),
        lambda image: ImageEnhance.Brightness(image).enhance(1.1),
        ImageOps.mirror,
        lambda image: image.rotate(90, expand=True),
    ],
)
def test_an_altered_picture_is_found_among_lesions_that_look_alike(lesions, change):
    change(lesion(1)).save(lesions / "twin.jpg", quality=60)
    manifest = listed(lesions, "0.png,,train", "1.png,,train", "2.png,,test", "twin.jpg,,test", "3.png,,test")
    assert found(manifest) == [("near-duplicate", 3, 5)]


def test_a_shared_frame_with_captions_is_no_leak(tmp_path):
    for seed in range(2):
        framed = ImageOps.expand(lesion(seed).resize((140, 140)), 42)
        for height in (2, 20, 190, 208):
            ImageDraw.Draw(framed).text((2, height), "CLINIC 12 MHz gain 40 depth 7 cm patient", fill="white")
        framed.save(tmp_path / f"{seed}.png")
    assert found(listed(tmp_path, "0.png,,train", "1.png,,test")) == []


@pytest.mark.parametrize(("name", "rate", "gain"), [("twin.wav", 44100, 0.1), ("twin.ogg", 8000, 1)])
def test_a_resampled_sound_is_found_and_shared_silence_is_not(tmp_path, name, rate, gain):
    for seed in range(3):
        soundfile.write(tmp_path / f"{seed}.flac", breathing(seed, 24000), 4000)
    soundfile.write(tmp_path / name, gain * soxr.resample(breathing(1, 24000), 4000, rate), rate)
    manifest = listed(tmp_path, "0.flac,,train", "1.flac,,train", "2.flac,,test", f"{name},,test")
    assert found(manifest) == [("near-duplicate", 3, 5)]


def test_an_ecg_is_found_in_another_format_rate_and_unit(tmp_path):
    noise = gaussian_filter(np.random.default_rng(0).normal(0, 0.1, (2, 10800)), (0, 4))
    first, second = draw(rhythm()) + noise[0], draw(rhythm(interval=0.83)) + noise[1]
    save(tmp_path / "first.csv", first)
    save(tmp_path / "second.csv", second)
    save(tmp_path / "twin.txt", -1000 * soxr.resample(second, 360, 250), rate=None)
    wfdb.wrsamp("rec", 360, ["mV"], ["II"], first[:, None], fmt=["16"], write_dir=str(tmp_path))
    manifest = listed(tmp_path, "first.csv,,train", "second.csv,,train", "twin.txt,,test", "rec.hea,,test")
    assert found(manifest) == [("near-duplicate", 2, 5), ("near-duplicate", 3, 4)]
    assert found(listed(tmp_path, "first.csv,,train", "second.csv,,test")) == []


def test_identical_rows_of_a_table_are_found_unless_shifted(tmp_path):
    rows = pd.DataFrame({"file": "t.csv", "label": "a", "split": ["train", "train", "test", "test"]}, [2, 3, 4, 5])
    values = np.array([[1.0, 2], [0, 4], [-0.0, 4], [1, 2]])
    (leak,) = audit(
        Manifest.of(rows.assign(shift=["", "", "", "near"]), tmp_path, pd.DataFrame(np.tile(values, 10)), True)
    )
    assert leak.sentence == "Rows 3 and 4: the same values are in both 'train' and 'test'."


def test_one_split_reads_no_file_and_unreadable_or_blank_files_are_skipped(lesions):
    steps = []
    assert audit(listed(lesions, "0.png,,train", "0.png,,"), lambda *step: steps.append(step)) == steps == []
    (lesions / "0.png").write_bytes(b"")
    (lesions / "1.png").write_bytes(b"")
    (lesions / "2.png").write_bytes(b"not a picture")
    Image.new("RGB", (99, 99), "red").save(lesions / "3.png")
    Image.new("RGB", (99, 99), "blue").save(lesions / "4.png")
    assert found(listed(lesions, "0.png,,train", "1.png,,test", "2.png,,test", "3.png,,train", "4.png,,test")) == []


def test_training_refuses_a_leak_until_its_whole_groups_are_dropped(lesions):
    ImageOps.flip(lesion(0)).save(lesions / "twin.png")
    for seed in range(6, 9):
        lesion(seed).save(lesions / f"{seed}.png")
    rows = ("0.png,p,train", "1.png,p,", "twin.png,q,test", "2.png,r,train", "3.png,r,test")
    manifest = listed(lesions, *rows, *(f"{seed}.png,,train" for seed in range(5, 9)))
    with pytest.raises(InputError, match=r"^Rows 5 and 6: the group 'r' .* 1 more\.$"):
        check_trainable(manifest)
    cleaned = without_leaks(manifest)
    assert cleaned.rows.index.tolist() == [4, 6, 7, 8, 9, 10]
    check_trainable(cleaned)


def test_the_command_exits_with_1_on_a_leak(lesions):
    listed(lesions, "0.png,,train", "0.png,,test")
    result = CliRunner().invoke(app, ["audit", str(lesions), "--json"])
    leak = json.loads(result.stdout)
    assert (result.exit_code, leak["rows"], leak["kind"]) == (1, [2, 3], "file")
    listed(lesions, "0.png,,train", "1.png,,test")
    result = CliRunner().invoke(app, ["audit", str(lesions)])
    assert (result.exit_code, result.stdout) == (0, "") and "No leaks in 2 rows" in result.stderr

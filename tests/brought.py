"""One small file for each way in which users' cases are saved, with what must come of it."""

import io
import struct
import zipfile

import av
import edfio
import numpy as np
import pandas as pd
import soundfile
import soxr
import wfdb
from PIL import ExifTags, Image

from drawn import RATE, breathing, lesion
from hearts import draw, rhythm
from pictures import dicom, png, saved

TWIN, REJECT, REFER = "as its twin", "reject", "refer"
"""Any other outcome is a part of the error's message."""


def sound(samples, rate=RATE, kind="WAV", subtype=None):
    soundfile.write(buffer := io.BytesIO(), samples, rate, subtype, format=kind)
    return buffer.getvalue()


def m4a(samples, rate):
    with av.open(buffer := io.BytesIO(), "w", format="ipod") as container:
        stream = container.add_stream("aac", rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode())
    return buffer.getvalue()


def lines(lead, *head, rate=360):
    return "\n".join([*(head or (f"fs={rate}", "II")), *(f"{value:.4f}" for value in lead)]).encode()


def edf(lead, rate):
    signals = [edfio.EdfSignal(0.3 * lead[::-1], rate, label="V1"), edfio.EdfSignal(lead, rate, label="II")]
    edfio.Edf(signals).write(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped_wfdb(lead, folder):
    wfdb.wrsamp("r", 360, ["mV"], ["MLII"], lead[:, None], fmt=["212"], write_dir=str(folder))
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in ("r.hea", "r.dat"):
            archive.writestr(name, (folder / name).read_bytes())
    return buffer.getvalue()


def workbook(frame):
    frame.to_excel(buffer := io.BytesIO(), index=False)
    return buffer.getvalue()


def skin(folder):
    image, exif, rng = lesion(size=(300, 225)), Image.Exif(), np.random.default_rng(0)
    exif[ExifTags.Base.Orientation] = 6
    pixels, jpeg = np.asarray(image), saved(image, "JPEG", quality=95, subsampling=0)
    deep = b"".join(b"\0" + row.tobytes() for row in (pixels.astype(np.uint16) * 257).astype(">u2"))
    return {
        "clean.png": (saved(image, "PNG"), TWIN),
        "turned, é.jpg": (saved(image.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, quality=95), TWIN),
        "alpha.png": (saved(image.convert("RGBA"), "PNG"), TWIN),
        "palette.png": (saved(image.quantize(dither=Image.Dither.NONE), "PNG"), TWIN),
        "cmyk.tiff": (saved(image.convert("CMYK"), "TIFF"), TWIN),
        "deep.png": (png(*image.size, 16, 2, deep), TWIN),
        "web.webp": (saved(image, "WEBP", lossless=True), TWIN),
        "phone.JPG": (saved(image, "HEIF", quality=95), TWIN),
        "rgb.dcm": (dicom(pixels, "RGB"), TWIN),
        "jpeg.dcm": (dicom(pixels, "YBR_FULL", jpeg), TWIN),
        "slices.dcm": (dicom(np.stack([pixels] * 3), "RGB"), "frame"),
        "volume.nii": (struct.pack("<i340x4s", 348, b"n+1") + bytes(500), "NIfTI"),
        "black.png": (saved(Image.new("RGB", image.size), "PNG"), REJECT),
        "noise.png": (saved(Image.fromarray(rng.integers(256, size=pixels.shape, dtype=np.uint8)), "PNG"), REJECT),
        "x-ray.dcm": (dicom(pixels[..., 1].copy(), "MONOCHROME1"), REJECT),
        "<b>**empty**.jpg": (b"", "empty"),
        "cut.jpg": (jpeg[: len(jpeg) // 2], "cut short"),
        "sound.jpg": (sound(breathing()), "sound"),
        "huge.png": (png(30_000, 30_000, 8, 2), "limit"),
    }


def lung(folder):
    breaths = breathing(wheeze=2)
    fast = soxr.resample(breaths, RATE, 48_000)
    return {
        "clean.wav": (sound(breaths), TWIN),
        "8 bits.wav": (sound(0.9 * breaths / np.abs(breaths).max(), subtype="PCM_U8"), TWIN),
        "stereo.wav": (sound(np.column_stack([fast, fast]), 48_000, subtype="PCM_24"), TWIN),
        "quiet.wav": (sound(breaths / 10, subtype="FLOAT"), TWIN),
        "lossless.flac": (sound(breaths, kind="FLAC"), TWIN),
        "vorbis.ogg": (sound(fast, 48_000, "OGG"), TWIN),
        "layer 3.mp3": (sound(fast, 48_000, "MP3"), TWIN),
        "phone.m4a": (m4a(fast, 48_000), TWIN),
        "silence.wav": (sound(0 * breaths), REJECT),
        "clipped.wav": (sound(np.clip(100 * breaths, -1, 1)), REJECT),
        "short.wav": (sound(breaths[:1500]), REJECT),
        "hiss.wav": (sound(np.random.default_rng(0).normal(0, 0.1, len(breaths))), REJECT),
        "cut.wav": (sound(breaths)[:30_000], "cut short"),
        "picture.wav": (saved(lesion(), "PNG"), "picture"),
        "long.flac": (sound(np.zeros(31 * 60 * 2000), 2000, "FLAC"), "limit"),
    }


def ecg(folder):
    beats, clock, rng = rhythm(early={8: "V", 20: "V"}), np.arange(30 * 360) / 360, np.random.default_rng(0)
    lead, timed = draw(beats), pd.DataFrame({"time_ms": np.arange(3750) * 8, "II": draw(beats, rate=125)})
    watch = lines(1000 * draw(beats, rate=512), "Name,Jane Doe", "Sample Rate,512 hertz", "Lead,Lead II", "Unit,µV")
    irregular = [(time, "N") for time in np.cumsum(rng.uniform(0.45, 1.2, 50)) if time < 29.5]
    return {
        "clean.csv": (lines(lead), TWIN),
        "record.zip": (zipped_wfdb(lead, folder), TWIN),
        "leads.edf": (edf(1000 * draw(beats, rate=1000), 1000), TWIN),
        "=SUM(timed).csv": (timed.to_csv(index=False, sep=";", decimal=",").encode("utf-8-sig"), TWIN),
        "timed.xlsx": (workbook(timed), TWIN),
        "watch.csv": (watch.replace(b".", b","), TWIN),
        "inverted.txt": (lines(-lead + np.sin(2 * clock) + 0.3 * np.sin(2 * np.pi * 50 * clock)), TWIN),
        "gap.csv": (lines(np.where((clock > 22) & (clock < 25), np.nan, lead)), TWIN),
        "no rate.csv": (lines(lead, "II"), "rate"),
        "irregular.csv": (lines(draw(irregular)), REFER),
        "fast.csv": (lines(draw(rhythm(interval=0.4))), REFER),
        "wide.csv": (lines(draw([(time, "W") for time, _ in rhythm()])), REFER),
        "other lead.csv": (lines(draw(rhythm()), "fs=360", "V1"), REFER),
        "printed.pdf": (b"%PDF-1.7\n" + bytes(100), "Export the signal"),
        "flat.csv": (lines(0 * lead), REJECT),
        "noise.csv": (lines(rng.normal(size=len(lead))), REJECT),
        "sine.csv": (lines(np.sin(7 * clock)), REJECT),
        "audio.csv": (lines(breathing(), rate=4000), REJECT),
        "cut.edf": (edf(lead, 360)[:9000], "cut short"),
        "too fast.csv": (lines(lead, rate=44_100), "rate"),
    }

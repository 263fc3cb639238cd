import io
import struct

import av
import numpy as np
import pytest
import soundfile

from uqcore.cases import limits
from uqcore.cases.audio.formats import read_sound
from uqcore.records import InputError


def chord(rate, seconds=2):
    time = np.arange(seconds * rate) / rate
    return (0.3 * np.sin(2 * np.pi * 211 * time) + 0.2 * np.sin(2 * np.pi * 617.3 * time)).astype(np.float32)


TWIN = chord(4000)


def saved(samples, rate=4000, kind="WAV", subtype=None):
    soundfile.write(buffer := io.BytesIO(), samples, rate, subtype, format=kind)
    return buffer.getvalue()


@pytest.fixture
def encoded(tmp_path):
    def encoded(kind, codec, rate=48_000, video=False, **options):
        with av.open(tmp_path / "encoded", "w", format=kind, options=options) as container:
            stream = container.add_stream(codec, rate, layout="mono")
            if video:
                picture = container.add_stream("mpeg4", 10, width=16, height=16)
                container.mux(picture.encode(av.VideoFrame(16, 16, "yuv420p")) + picture.encode())
            frame = av.AudioFrame.from_ndarray(chord(rate)[None], "fltp", "mono")
            frame.sample_rate, frame.pts = rate, 0
            container.mux(stream.encode(frame) + stream.encode())
        return (tmp_path / "encoded").read_bytes()

    return encoded


@pytest.fixture
def read(tmp_path, capfd):
    def read(content):
        path = tmp_path / "côté, 1.raw"
        path.write_bytes(content)
        sound = read_sound(path, 4000)
        assert (sound.rate, sound.samples.ndim, sound.samples.dtype) == (4000, 1, np.float32)
        return sound

    yield read
    assert capfd.readouterr().err == ""


@pytest.fixture
def refusal(read, tmp_path):
    def refusal(content):
        with pytest.raises(InputError) as caught:
            read(content)
        assert "\n" not in str(caught.value) and str(tmp_path) not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "IMA_ADPCM"])
def test_a_mono_file_at_the_rate_keeps_its_samples(read, subtype):
    content = saved(TWIN, subtype=subtype)
    assert np.array_equal(read(content).samples, soundfile.read(io.BytesIO(content), dtype="float32")[0])


@pytest.mark.parametrize(
    ("rate", "kind", "subtype"),
    [
        (96_000, "WAV", None),
        (11_025, "WAVEX", None),
        (8000, "RF64", None),
        (44_100, "FLAC", None),
        (22_050, "AIFF", None),
        (44_100, "OGG", "VORBIS"),
        (48_000, "OGG", "OPUS"),
        (44_100, "MP3", None),
        (8000, "MP3", None),
    ],
)
def test_formats_match_the_twin_and_are_refused_when_cut_short(read, refusal, rate, kind, subtype):
    content = saved(chord(rate), rate, kind, subtype)
    assert np.abs(read(content).samples - TWIN).mean() < 0.01
    for length in (30, len(content) // 2, len(content) * 3 // 4):
        assert "cut short" in refusal(content[:length])


@pytest.mark.parametrize(
    ("kind", "codec", "options"),
    [
        ("ipod", "aac", {}),
        ("ipod", "alac", {}),
        ("mp4", "aac", {"movflags": "faststart"}),
        ("webm", "libopus", {}),
        ("mp3", "libmp3lame", {}),
    ],
)
def test_what_phones_and_browsers_record(read, refusal, encoded, kind, codec, options):
    content = encoded(kind, codec, **options)
    assert np.abs(read(content).samples[:8000] - TWIN).mean() < 0.015
    for length in (30, len(content) // 2, len(content) * 3 // 4):
        assert "cut short" in refusal(content[:length])


def test_streams_that_state_no_length(read, encoded):
    wav = saved(TWIN)
    for size in (0, 0x7FFFF000, 0xFFFFFFFF):
        field = struct.pack("<I", size)
        assert np.array_equal(read(wav[:4] + field + wav[8:40] + field + wav[44:]).samples, read(wav).samples)
    flac = saved(TWIN, kind="FLAC")
    assert np.array_equal(read(flac[:22] + bytes(4) + flac[26:]).samples, read(flac).samples)
    assert np.array_equal(read(b"ID3\3\0\0\0\0\1\0" + bytes(128) + flac).samples, read(flac).samples)
    bare_mp3 = encoded("mp3", "libmp3lame", write_xing="0", id3v2_version="0")
    for content in (encoded("adts", "aac"), bare_mp3, encoded("webm", "libopus", live="1")):
        samples = read(content).samples
        assert (len(samples), samples.std()) == pytest.approx((8000, TWIN.std()), rel=0.1)


def test_channels_neither_cancel_nor_halve(read):
    def mixed(*channels):
        return read(saved(np.stack(channels, axis=1), subtype="FLOAT")).samples

    hiss = np.random.default_rng(0).normal(0, 1e-3, len(TWIN))
    for channels in [(TWIN, TWIN), (TWIN, -TWIN), (TWIN, 0 * TWIN), (hiss, TWIN), (1.5 * TWIN, TWIN / 2)]:
        assert mixed(*channels) == pytest.approx(TWIN, abs=1e-6)
    assert not mixed(0 * TWIN, 0 * TWIN).any()


def test_clipping(read):
    def clipped(samples, rate=4000):
        return read(saved(np.asarray(samples), rate, subtype="FLOAT")).clipped

    assert clipped([0, 0.5, 0.499, 0, 0.5, 0, -0.3, -0.3, -0.3, 0.1]) == 0.5
    assert clipped(np.zeros(99)) == clipped(np.full(99, 0.2)) == clipped([0, 0, 0, 1.0, 0, 0]) == 0
    noise = np.random.default_rng(0).normal(0, 0.1, 8000)
    assert clipped(noise) == 0
    loud = chord(44_100).clip(-0.2, 0.2)
    share = np.mean(np.abs(loud) == np.float32(0.2))
    assert clipped(loud, 44_100) == pytest.approx(share, abs=0.01)
    assert clipped(np.stack([loud / 10, 0 * loud], axis=1), 44_100) == pytest.approx(share, abs=0.01)


def test_unusable_samples(refusal):
    for bad in (np.nan, np.inf):
        assert "NaN, infinite" in refusal(saved(np.array([0, bad, 0]), subtype="FLOAT"))
    assert "no samples" in refusal(saved(np.zeros(0)))
    assert "1,000 Hz" in refusal(saved(TWIN, 1000))


def test_the_limit_on_duration(refusal, encoded, monkeypatch):
    flac = saved(TWIN, kind="FLAC")
    assert "30 minutes" in refusal(flac[:22] + struct.pack(">I", 31 * 60 * 4000) + flac[26:])
    monkeypatch.setattr(limits, "MAX_SOUND_MINUTES", 1 / 60)
    for content in (saved(TWIN), encoded("ipod", "aac"), encoded("adts", "aac")):
        assert "longer than the limit" in refusal(content)


def test_the_wrong_kind_of_file(refusal, encoded, tmp_path):
    (tmp_path / "other.wav").write_bytes(saved(TWIN))
    kinds = {
        b"": "empty",
        encoded("mp4", "aac", video=True): "a video, not a sound",
        b"\xff\xd8\xff\xe0": "a picture, not a sound",
        b"time,II\n0,0.1\n": "a table",
        b"0".ljust(168) + b"01.01.20": "ECG",
        b"ffconcat version 1.0\nfile other.wav\n": "not a sound",
        b"ID3\3\0\0\0\0\0\0ffconcat version 1.0\nfile other.wav\n": "damaged",
    }
    for content, message in kinds.items():
        assert message in refusal(content)

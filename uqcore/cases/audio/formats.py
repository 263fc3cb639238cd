"""A sound file → one channel at a given rate."""

import io
import re
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np
import soundfile
import soxr
lazy import av

from uqcore.cases import limits, signatures
from uqcore.records import InputError, Sound

SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".aac", ".aif", ".aiff", ".webm")
"""For finding sounds in a folder. A file is read by its content."""

_FORMATS = "WAV, FLAC, OGG, MP3 or M4A"
_DAMAGED = "The sound is damaged, cut short or stored in a rare way. Copy it again, or export it as WAV."
_CUT_SHORT = "The sound file is cut short. Copy or export it again."
_UNSTATED = 0x7F000000
"""A recorder that cannot seek back leaves a size of 0 in the header, or one above this."""


def read_sound(path: Path, rate: int) -> Sound:
    limits.check_file(path)
    signature = signatures.of_file(path)
    if signature.kind not in (signatures.SOUND, signatures.MEDIA):
        raise signature.refusal("a sound", _FORMATS)
    with io.FileIO(path) as file:
        file.name = ""  # soundfile would go by the suffix.
        channels, own_rate = _decode(file, signature.format)
    if not channels.size:
        raise InputError("The sound file holds no samples. Record or export it again.")
    if not (np.abs(channels) <= 2.0**32).all():  # Some float files keep the scale of 32-bit integers.
        raise InputError("The sound has samples that are NaN, infinite or far too large. Export it as 16-bit WAV.")
    live = _live(channels)
    samples = live[0] if len(live) == 1 else np.mean(live, axis=0)
    if own_rate != rate:
        samples = soxr.resample(samples, own_rate, rate)
    steps = 128 * channels[:, :: channels.shape[1] // 10_000 + 1]
    hiss = min(1, rate / own_rate) / (12 * 128**2) if (steps == steps.round()).all() else 0.0
    return Sound(samples, rate, float(np.mean([_clipped(channel) for channel in live])), hiss)


def _decode(file: BinaryIO, name: str) -> tuple[np.ndarray, int]:
    """(channels, time) float32, and the rate."""
    start = _after_id3(file)
    if file.tell():
        name = inner if (inner := signatures.of_bytes(start).format) in ("flac", "aac") else "mp3"
    file.seek(0)
    if name == "ogg":
        _check_last_page(file)
    if name in ("wav", "aiff"):
        file = _with_true_size(file, "big" if name == "aiff" else "little")
    # libsndfile cannot finish a FLAC that states no length. It reads MP3, but its decoder prints to stderr.
    if name in ("wav", "aiff", "ogg") or (name == "flac" and int.from_bytes(start[21:26]) % 2**36):
        return _by_libsndfile(file)
    # The length of other streams is a guess from their bit rate.
    return _by_ffmpeg(file, name, name in ("mp4", "matroska") or bool(re.search(rb"Xing|Info|VBRI", start[:48])))


def _by_libsndfile(file: BinaryIO) -> tuple[np.ndarray, int]:
    try:
        file.seek(0)
        with soundfile.SoundFile(file) as sound:
            limits.check_sound(sound.frames, sound.samplerate, sound.channels)
            samples = sound.read(sound.frames, dtype="float32", always_2d=True)
            if len(samples) < sound.frames:
                raise InputError(_CUT_SHORT)
            return np.ascontiguousarray(samples.T), sound.samplerate
    except soundfile.SoundFileError:
        raise InputError(_DAMAGED) from None


def _by_ffmpeg(file: BinaryIO, name: str, states_length: bool) -> tuple[np.ndarray, int]:
    try:
        # With the format fixed and no protocol allowed, no playlist or reference can lead to another file or a URL.
        with av.open(file, "r", format=name, container_options={"protocol_whitelist": "none"}) as container:
            if any(not video.disposition & av.stream.Disposition.attached_pic for video in container.streams.video):
                raise signatures.Signature(name, signatures.VIDEO).refusal("a sound", _FORMATS)
            if not container.streams.audio or not (stream := container.streams.audio[0]).codec_context:
                raise InputError(_DAMAGED)
            rate, count = stream.codec_context.rate, stream.codec_context.layout.nb_channels
            if not rate or not count:
                raise InputError(_DAMAGED)
            stated = (container.duration or 0) / av.time_base * rate if states_length else 0
            limits.check_sound(stated, rate, count)
            as_float = av.AudioResampler("fltp")
            blocks, frames = [np.empty((count, 0), np.float32)], 0
            for frame in container.decode(stream):
                frames += frame.samples
                limits.check_sound(frames, rate, count)
                blocks += [np.asarray(block.to_ndarray(), np.float32) for block in as_float.resample(frame)]
            # Encoders pad the start and the end, and containers count that in different ways.
            if frames < stated - max(2400, 0.1 * rate):
                raise InputError(_CUT_SHORT)
            return np.concatenate(blocks, axis=1), rate
    except InputError:
        raise
    except av.FFmpegError, ValueError, OSError:
        raise InputError(_DAMAGED) from None


def _after_id3(file: BinaryIO) -> bytes:
    """The first bytes of the stream. The file is left where they begin."""
    tag = file.read(10)
    begin = 10 + sum(byte << 7 * place for place, byte in enumerate(tag[:5:-1])) if tag.startswith(b"ID3") else 0
    file.seek(begin)
    start = file.read(64)
    file.seek(begin)
    return start


def _with_true_size(file: BinaryIO, order: Literal["big", "little"]) -> BinaryIO:
    """libsndfile reads a WAV or AIFF that is cut short without a word, and one of size 0 as empty."""
    end, at, long_size = file.seek(0, io.SEEK_END), 12, 0
    while at + 8 <= end:
        file.seek(at)
        name, size = file.read(4), int.from_bytes(file.read(4), order)
        at += 8
        if name == b"ds64":  # RF64 keeps its sizes here.
            long_size = int.from_bytes(file.read(16)[8:], order)
        if name in (b"data", b"SSND"):
            size = long_size or size
            if size == 0:
                file.seek(0)
                mended = io.BytesIO(file.read())
                mended.seek(at - 4)
                mended.write((end - at).to_bytes(4, order))
                return mended
            if size >= _UNSTATED or size <= end:  # Some writers state the size of the whole file.
                return file
        at += size + size % 2
    raise InputError(_CUT_SHORT)


def _check_last_page(file: BinaryIO) -> None:
    """Ogg states no length, but each page states its own."""
    file.seek(max(0, file.seek(0, io.SEEK_END) - 2**16))
    page = file.read().rpartition(b"OggS\0")[2]
    if len(page) < 22 or len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]]):
        raise InputError(_CUT_SHORT)


def _live(channels: np.ndarray) -> list[np.ndarray]:
    """The channels that carry the sound, in phase. A dead one would halve their mean, and a reversed one cancel it."""
    if len(channels) == 1:
        return [channels[0]]
    spread = np.array([channel.std() for channel in channels])
    first, *others = np.flatnonzero(spread >= spread.max() / 10)
    centred = channels[first] - channels[first].mean()
    live = [channels[first]]
    for other in others:
        opposed = np.mean(centred * channels[other]) < -0.5 * spread[first] * spread[other]
        live.append(-channels[other] if opposed else channels[other])
    return live


def _clipped(samples: np.ndarray) -> float:
    low, high = float(samples.min()), float(samples.max())
    near = 0.005 * (high - low) / 2
    stuck = 0
    # An extreme of 0 is the quiet between sounds, not a rail.
    for at_rail, is_rail in ((samples > high - near, high > 0), (samples < low + near, low < 0)):
        if is_rail and near:
            pairs = np.pad(at_rail[1:] & at_rail[:-1], 1)
            stuck += int(np.count_nonzero(pairs[1:] | pairs[:-1]))
    return stuck / len(samples)

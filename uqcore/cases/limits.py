"""How large an input may be. Each limit lies above real use, and is checked before the work that it would spoil."""

import zipfile
from pathlib import Path

from uqcore.records import InputError

MAX_BYTES = 1_000_000_000
MAX_UNZIPPED_BYTES = 1_000_000_000
MAX_HOURS = 48
MAX_SAMPLES = 200_000_000  # 48 hours at 1,024 Hz are 177 million.
MAX_ROWS = 50_000_000  # A 24-hour Holter at 500 Hz has 43 million.
MAX_COLUMNS = 100_000  # An expression array has 55,000 probes.
MAX_CELLS = 250_000_000
MIN_RATE, MAX_RATE = 50, 20_000
MAX_PIXELS = 210_000_000  # The largest phone cameras give 200 million.
MAX_SOUND_MINUTES = 30
MAX_VIDEO_PIXELS = 40_000_000_000  # Over all frames: ten minutes of 1080p at 30 a second.
MIN_SOUND_RATE, MAX_SOUND_RATE = 2_000, 384_000

TOO_MANY_PIXELS = f"The picture is past the limit of {MAX_PIXELS / 1e6:g} megapixels. Save a smaller copy."


def check_file(path: Path) -> None:
    """Refuse what is missing, empty or too large, without reading it."""
    if path.is_dir():
        raise InputError("This is a folder. Give a file in it.")
    if not path.is_file():
        raise InputError("There is no such file. Check its name and folder.")
    size = path.stat().st_size
    if size == 0:
        raise InputError("The file is empty. Export or copy it again.")
    if size > MAX_BYTES:
        raise InputError(f"The file is larger than the limit of {MAX_BYTES / 1e9:g} GB. Split it into parts.")


def check_unzipped(size: int) -> None:
    if size > MAX_UNZIPPED_BYTES:
        raise InputError(f"Unzipped, the file is past the limit of {MAX_UNZIPPED_BYTES / 1e9:g} GB. Split it up.")


def check_zip(archive: zipfile.ZipFile) -> None:
    # The stated sizes can be trusted: zipfile never yields more bytes than they say.
    check_unzipped(sum(member.file_size for member in archive.infolist()))


def check_table(rows: int, columns: int = 1) -> None:
    sizes = ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns"), (rows * columns, MAX_CELLS, "cells"))
    for count, limit, what in sizes:
        if count > limit:
            raise InputError(f"The table has {count:,} {what}, and the limit is {limit:,}. Split it into parts.")


def check_recording(samples: float, rate: float) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"A sampling rate of {rate:g} Hz is outside {MIN_RATE} to {MAX_RATE:,} Hz. Check the rate.")
    hours = samples / rate / 3600
    if hours > MAX_HOURS:
        raise InputError(f"The recording lasts {hours:,.1f} hours, and the limit is {MAX_HOURS}. Split it into parts.")
    if samples > MAX_SAMPLES:
        raise InputError(f"The lead has {samples:,.0f} samples, and the limit is {MAX_SAMPLES:,}. Split it into parts.")


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(TOO_MANY_PIXELS)


def check_video(frames: int, width: int, height: int) -> None:
    check_pixels(width, height)
    if frames * width * height > MAX_VIDEO_PIXELS:
        raise InputError(
            "The video is past the limit of ten minutes at 1080p, or the like. Cut out the part that matters."
        )


def check_sound(frames: float, rate: int, channels: int) -> None:
    if not MIN_SOUND_RATE <= rate <= MAX_SOUND_RATE:
        raise InputError(
            f"A sampling rate of {rate:,} Hz is outside {MIN_SOUND_RATE:,} to {MAX_SOUND_RATE:,} Hz. "
            "Record the sound at 4,000 to 96,000 Hz."
        )
    if frames > MAX_SOUND_MINUTES * 60 * rate:
        raise InputError(f"The sound is longer than the limit of {MAX_SOUND_MINUTES} minutes. Split it into parts.")
    if frames * channels > MAX_SAMPLES:
        raise InputError(f"The sound has more than the limit of {MAX_SAMPLES:,} samples. Split it into parts.")

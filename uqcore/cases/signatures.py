"""What a file is, by its first bytes: names are often wrong."""

import re
from pathlib import Path
from typing import NamedTuple

from uqcore.records import InputError

PDF, PICTURE, SOUND, VIDEO, MEDIA = "a PDF", "a picture", "a sound", "a video", "a video or a sound"

# The first match wins.
_SIGNATURES = (
    ("dicom", "a DICOM file", rb".{128}DICM"),  # Its preamble may be a TIFF header.
    ("pdf", PDF, rb"%PDF-"),
    ("jpeg", PICTURE, rb"\xff\xd8\xff"),
    ("png", PICTURE, rb"\x89PNG"),
    ("gif", PICTURE, rb"GIF8[79]a"),
    ("tiff", PICTURE, rb"II[*+]\0|MM\0[*+]"),
    ("bmp", PICTURE, rb"BM.{4}\0{4}"),
    ("webp", PICTURE, rb"RIFF.{4}WEBP"),
    ("avif", PICTURE, rb".{4}ftyp(.{4}){0,5}avi[fs]"),
    ("heif", PICTURE, rb".{4}ftyp(he[iv]|m[is]f1)"),
    ("video", VIDEO, rb"RIFF.{4}AVI |OggS.{24}(\x80theora|fishead)|\0\0\x01\xba|FLV\x01"),
    ("wav", SOUND, rb"(RIFF|RF64).{4}WAVE"),
    ("aiff", SOUND, rb"FORM.{4}AIF"),
    ("flac", SOUND, rb"fLaC"),
    ("ogg", SOUND, rb"OggS"),
    ("mp3", SOUND, rb"ID3[\x02-\x04]|\xff[\xfb\xfa\xf3\xf2\xe3\xe2]"),
    ("aac", SOUND, rb"\xff[\xf0\xf1\xf8\xf9]"),
    ("mp4", SOUND, rb".{4}ftypM4[AB]"),
    ("mp4", MEDIA, rb".{4}ftyp"),
    ("matroska", MEDIA, rb"\x1a\x45\xdf\xa3"),
    ("nifti", "a NIfTI volume", rb".{344}n[+i]1\0|.{4}n[+i]2\0"),
    ("edf", "an EDF recording, such as an ECG", rb"(0 {7}|\xffBIOSEMI).{160}\d\d\.\d\d\."),
    ("table", "a table", rb"PAR1"),
    ("office", "a spreadsheet or a document", rb"PK.{28}(\[Content_Types|_rels/|docProps/|xl/)|\xd0\xcf\x11\xe0"),
    ("zip", "a zip archive", rb"PK\x03\x04"),
    ("gzip", "a compressed file", rb"\x1f\x8b"),
    ("dicom", "a DICOM file", rb"[\x02\x08]\0[\0-\x18]\0([A-Z]{2}|.\0\0\0)"),  # Older archives leave out the preamble.
    ("text", "a table or text", rb"[^\0-\x08\x0e-\x1f]+\Z"),
)
_LENGTH = 512


class Signature(NamedTuple):
    format: str
    """Empty where the file is of no known kind."""
    kind: str
    """What to call it in a message."""

    def refusal(self, wanted: str, formats: str) -> InputError:
        """The error for a model that takes something else."""
        if not self.format:
            return InputError(f"This kind of file is not read as {wanted}. Give {formats}.")
        return InputError(f"This is {self.kind}, not {wanted}. Choose another model, or give {formats}.")


def of_bytes(start: bytes) -> Signature:
    found = (Signature(name, kind) for name, kind, pattern in _SIGNATURES if re.match(pattern, start, re.DOTALL))
    return next(found, Signature("", ""))


def of_file(path: Path) -> Signature:
    try:
        with path.open("rb") as file:
            return of_bytes(file.read(_LENGTH))
    except OSError as error:
        raise InputError(f"The file cannot be read ({error.strerror}). Check it, or copy it again.") from None

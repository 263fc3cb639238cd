"""The bytes of picture files."""

import io
import struct
import zlib

import pillow_heif
import pydicom
from pydicom import uid


def saved(image, kind, **options):
    buffer = io.BytesIO()
    if kind == "HEIF":
        pillow_heif.from_pillow(image).save(buffer, **options)
    else:
        image.save(buffer, kind, **options)
    return buffer.getvalue()


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png(width, height, bits, colour, rows=b""):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, colour, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def dicom(values, photometric, jpeg=None, bare=False, **tags):
    data = pydicom.Dataset()
    data.SOPClassUID, data.PatientName = uid.SecondaryCaptureImageStorage, "Doe^Jane"
    data.set_pixel_data(values, photometric, 8 * values.itemsize)
    data.update(tags)
    if jpeg:
        data.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
        data.PixelData = pydicom.encaps.encapsulate([jpeg])
    if bare:
        del data.file_meta
    buffer = io.BytesIO()
    data.save_as(buffer, enforce_file_format=not bare, implicit_vr=bare)
    return buffer.getvalue()

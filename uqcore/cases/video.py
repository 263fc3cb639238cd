"""A video file → a few evenly spaced frames."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
lazy import av

from uqcore.cases import limits, signatures
from uqcore.cases.image import case as image
from uqcore.records import OK, Case, Film, InputError, Settings

FRAMES = 8
_FORMATS = "MP4, MOV, AVI, WebM or an animated GIF"
_DEMUXERS = {"format_whitelist": "mov,matroska,avi,gif,mpeg,flv,ogg"}
"""Those that read nothing but the file itself."""
_DAMAGED = "The video is damaged, cut short or stored in a rare way. Copy it again, or export it as MP4."


def read(path: Path, settings: Settings) -> Case:
    limits.check_file(path)
    signature = signatures.of_file(path)
    if signature.kind not in (signatures.VIDEO, signatures.MEDIA) and signature.format != "gif":
        raise signature.refusal("a video", _FORMATS)
    frames, count = _decode(path)
    stills = [image.prepare(frame, settings.smallest) for frame in frames]
    faults = [still.segments["quality"].iat[0] for still in stills]
    quality = OK if OK in faults else faults[0].replace("picture", "video")
    return Case(
        {
            "signal": Film(
                tuple(frame.resize((image.SIZE, image.SIZE * frame.height // frame.width)) for frame in frames)
            )
        },
        {"frames": np.stack([still.inputs["pixels"] for still in stills], axis=2)},
        pd.DataFrame({"start": [0.0], "end": 1.0, "unit": 0, "quality": quality, "caution": ""}),
        np.array([0.0, 1.0]),
        (f"{min(FRAMES, count)} of its {count:,} frames were looked at.",),
    )


def _decode(path: Path) -> tuple[list[Image.Image], int]:
    try:
        with path.open("rb") as file, av.open(file, "r", options=_DEMUXERS) as container:
            if not container.streams.video:
                raise InputError(f"The file holds no pictures. Choose another model, or give {_FORMATS}.")
            stream = container.streams.video[0]
            if not (codec := stream.codec_context):
                raise InputError(_DAMAGED)
            limits.check_video(stream.frames, codec.width, codec.height)
            # Many files state no number of frames, and counting their packets costs little.
            packets = [packet for packet in container.demux(stream) if packet.size]
            limits.check_video(len(packets), codec.width, codec.height)
            if len(packets) < stream.frames * 0.98 and container.format.name != "avi":  # AVI counts dropped frames.
                raise InputError(_DAMAGED)
            count = sum(not packet.is_discard for packet in packets)
            if count < 2:
                raise InputError("The file holds one picture, not a video. Choose a model that takes images.")
            wanted = ((np.arange(FRAMES) + 0.5) * count / FRAMES).astype(int)
            codec.thread_type = "AUTO"
            decoded = (*stream.decode(packet) for packet in (*packets, None))
            kept = {
                number: frame.to_image().rotate(frame.rotation, expand=True)
                for number, frame in enumerate(decoded)
                if number in wanted
            }
    except av.FFmpegError:
        raise InputError(_DAMAGED) from None
    if len(kept) < len(set(wanted)):
        raise InputError(_DAMAGED)
    return [kept[number] for number in wanted], count

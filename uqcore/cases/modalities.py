"""The kinds of case that a model can take. Adding one is a row here, an encoder and a picture."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from uqcore.cases import beats, clinical, fusion, video
from uqcore.cases.audio import case as audio
from uqcore.cases.audio import lessons as audio_lessons
from uqcore.cases.ecg import case, formats, lessons
from uqcore.cases.image import case as image
from uqcore.records import Case, Diagnosis, InputError, Lesson, Settings

Teach = Callable[[Path, Settings, pd.DataFrame, Sequence[Diagnosis], int, np.random.Generator], Iterator[Lesson]]
"""A file, its labelled stretches, the classes and the number of variations → lessons."""


@dataclass(frozen=True)
class Modality:
    takes: str
    """In plain words."""
    segment: str
    unit: str
    """What gets a verdict."""
    formats: str
    read: Callable[[Path, Settings], Case]
    finding: str = "{}"
    """A class's name as the subject of "… found"."""
    distinct: Callable[[Iterable[Path]], list[Path]] = list
    """Several files → one for each case among them."""
    caution_first: bool = False
    """Its cautions name conditions that are novel by nature, such as a paced rhythm, and are still cases."""
    sparse: bool = False
    """A recording with a finding has it in only a few of its segments."""
    blank_on_fault: bool = False
    """A segment that fails a quality check has no input, so the network's numbers for it mean nothing."""
    from_rows: Callable[[pd.DataFrame, Settings], Case] | None = None
    """For a manifest that holds the data in its own columns."""
    mark: Callable[[Path, Settings, pd.DataFrame], Lesson] | None = None
    """Where a manifest's stretches are the segments, and not labels for those that `read` gives."""
    teach: Teach | None = None
    """Where learning needs more than the whole file as `read` gives it."""
    fused: str = ""
    """The kind of file that is joined to clinical columns."""

    def read_parts(
        self, path: Path | None, cells: Mapping[str, object] | Path | pd.DataFrame | None, settings: Settings
    ) -> Case:
        """A case from a file, from clinical columns, or from both."""
        if not settings.columns:
            if path is None or cells is not None:
                raise InputError(f"This model takes {self.takes}, and no clinical columns.")
            return self.read(path, settings)
        if not self.fused and (path is None) == (cells is None):
            raise InputError("This model takes clinical columns alone: one patient's, as a table or as a file.")
        cells = cells if cells is not None else {} if self.fused else path
        row = (
            cells
            if isinstance(cells, pd.DataFrame)
            else clinical.one_row({} if cells is None else cells, settings.columns)
        )
        table = clinical.prepare(row, settings)
        return fusion.joined(self.fused, self.read(path, settings) if path else None, table) if self.fused else table

    def files_in(self, folder: Path) -> list[Path]:
        """The cases in a folder and below it."""
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        return self.distinct(
            path for path in files if not any(_litter(part) for part in path.relative_to(folder).parts)
        )


def _litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def _read_ecg(path: Path, settings: Settings) -> Case:
    tracing = formats.read_tracing(path, rate=settings.rate, lead=settings.lead)
    prepared = case.prepare(tracing)
    if settings.rate is None or abs(settings.rate / tracing.rate - 1) < 0.01:
        return prepared
    return replace(
        prepared, notes=(*prepared.notes, f"The file states its rate, so {settings.rate:g} Hz was not used.")
    )


def _teach_ecg(
    path: Path,
    settings: Settings,
    stretches: pd.DataFrame,
    classes: Sequence[Diagnosis],
    variations: int,
    rng: np.random.Generator,
) -> Iterator[Lesson]:
    tracing = formats.read_tracing(path, rate=settings.rate, lead=settings.lead)
    yield from lessons.strips(tracing, stretches)
    if variations:
        yield from lessons.simulated(tracing, stretches, [each.id for each in classes], variations, rng)


MODALITIES = {
    "ecg": Modality(
        "an ECG recording",
        "beat",
        "strip",
        "CSV, text, XLSX, EDF, or WFDB: its .hea and .dat together, or zipped.",
        _read_ecg,
        "{} beats",
        formats.recordings,
        caution_first=True,
        sparse=True,
        blank_on_fault=True,
        teach=_teach_ecg,
    ),
    "beats": Modality(
        "single heartbeats, one a row",
        "beat",
        "beat",
        "CSV, text or XLSX, with about 140 samples in each row.",
        lambda path, settings: beats.prepare(beats.read_beats(path)),
        "{} beat",
        from_rows=lambda table, settings: beats.prepare(beats.samples_of(table)),
    ),
    "image": Modality("an image", "image", "image", "JPEG, PNG, TIFF, WebP, HEIC or DICOM.", image.read),
    "video": Modality("a video", "video", "video", "MP4, MOV, AVI, WebM or animated GIF.", video.read),
    "audio": Modality(
        "a stethoscope recording",
        "window",
        "clip",
        "WAV, FLAC, OGG, MP3 or M4A, of at least one breath.",
        lambda path, settings: audio.read(path),
        mark=audio_lessons.breaths,
        teach=audio_lessons.teach,
    ),
    "table": Modality(
        "a table of clinical columns",
        "case",
        "case",
        "CSV or XLSX, with a header and one row.",
        lambda path, settings: clinical.prepare(clinical.one_row(path, settings.columns), settings),
        from_rows=clinical.prepare,
    ),
}
MODALITIES |= {
    f"{kind}+table": replace(
        MODALITIES[kind],
        takes=f"{MODALITIES[kind].takes}, clinical columns, or both",
        segment="case",
        unit="case",
        fused=kind,
    )
    for kind in fusion.BLANKS
}


def modality(name: str) -> Modality:
    if name not in MODALITIES:
        raise InputError(f"This version of uqcore cannot read '{name}'. It reads {', '.join(MODALITIES)}.")
    return MODALITIES[name]

"""A manifest → labelled segments, through the same preprocessing as a user's file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from uqcore.cases.modalities import Modality
from uqcore.cases.stretches import covering
from uqcore.data.manifest import Manifest
from uqcore.metrics.predictions import SUBGROUPS
from uqcore.records import UNDETECTED, Diagnosis, InputError, Lesson, Progress, Settings


@dataclass(frozen=True)
class Examples:
    inputs: dict[str, np.ndarray]
    rows: pd.DataFrame
    """A Case's segments, with `id`, `label`, `group`, `split`, `shift`, `source`, `simulated` and `learnt`."""

    @classmethod
    def join(cls, parts: Iterable[Examples]) -> Examples:
        parts = list(parts)
        inputs = {name: np.concatenate([part.inputs[name] for part in parts]) for name in parts[0].inputs}
        return cls(inputs, pd.concat([part.rows for part in parts], ignore_index=True))

    def where(self, kept: np.ndarray) -> Examples:
        return Examples({name: values[kept] for name, values in self.inputs.items()}, self.rows[kept])


def gather(
    manifest: Manifest,
    modality: Modality,
    settings: Settings,
    *,
    classes: Sequence[Diagnosis] = (),
    variations: int = 0,
    seed: int = 0,
    progress: Progress | None = None,
    on_error: Callable[[InputError], None] | None = None,
) -> Iterator[Examples]:
    """The examples of each file in turn.

    With the `classes` of a model in training, a recording is cut as a user's would be, into the units that get a
    verdict. An unreadable file raises, unless `on_error` takes it.
    """
    if manifest.tabular or (modality.from_rows and settings.columns):
        if modality.from_rows is None:
            raise InputError(f"The manifest has no 'file' column, and this model takes {modality.takes}.")
        case = modality.from_rows(manifest.others, settings)
        about = manifest.rows.drop(columns=["start", "end"]).rename(columns={"file": "id"}).reset_index(drop=True)
        yield Examples(dict(case.inputs), case.segments.join(about).assign(simulated=False, learnt=True))
        return

    # Rows that share a file are stretches of it, unless each has clinical columns of its own.
    own = np.arange(len(manifest.rows)) * bool(modality.fused)
    files = manifest.rows.groupby(["file", "group", "split", "shift", "source", own], sort=False)
    for done, ((file, group, split, shift, source, position), stretches) in enumerate(files, 1):
        row = stretches.index[0]
        try:
            if modality.fused:
                case = modality.read_parts(
                    manifest.path(file) if file else None, manifest.others.iloc[[position]], settings
                )
                lessons = iter([Lesson(replace(case, segments=case.segments.assign(unit=position)), stretches)])
            elif not file:
                raise InputError(f"The file is not named, and this model takes {modality.takes}.")
            elif classes and modality.teach:
                rng = np.random.default_rng([seed, done])
                lessons = modality.teach(manifest.path(file), settings, stretches, classes, variations, rng)
            elif modality.mark:
                lessons = iter([modality.mark(manifest.path(file), settings, stretches)])
            else:
                lessons = iter([Lesson(modality.read(manifest.path(file), settings), stretches)])
            taught = list(lessons)
            reached = max((each.offset + each.case.edges[-1] for each in taught if each.offset is not None), default=0)
            if (beyond := stretches["start"] >= reached).any():
                row = beyond.idxmax()
                raise InputError("'start' lies past the end of the recording. It is in seconds.")
            parts = list(labelled(taught))
            if not parts:
                raise InputError("No labelled stretch lies within the recording. 'start' and 'end' are in seconds.")
        except InputError as error:
            named = InputError(f"Row {row}{f', {file}' * bool(file)}: {str(error).removeprefix(f'Row {row}: ')}")
            if on_error is None:
                raise named from None
            on_error(named)
        else:
            joined = Examples.join(parts)
            yield Examples(
                joined.inputs, joined.rows.assign(id=file, group=group, split=split, shift=shift, source=source)
            )
        if progress:
            progress("Reading", done, len(files), None)


def in_batches(parts: Iterable[Examples], rows: int = 8) -> Iterator[Examples]:
    """Small files joined, since a network is faster on several at once."""
    waiting: list[Examples] = []
    for part in parts:
        waiting.append(part)
        if sum(len(each.rows) for each in waiting) >= rows:
            yield Examples.join(waiting)
            waiting = []
    if waiting:
        yield Examples.join(waiting)


def with_subgroups(rows: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    """The segments' rows with their case's age, sex, site and device, where the manifest has those."""
    others = manifest.others.rename(columns=lambda name: str(name).lower())
    others = others[[name for name in SUBGROUPS if name in others and name not in rows]]
    if manifest.tabular:
        return rows.join(others.set_axis(rows.index))
    return rows.join(others.groupby(manifest.rows["file"].to_numpy()).first().drop("", errors="ignore"), on="id")


def labelled(lessons: Iterable[Lesson]) -> Iterator[Examples]:
    """The segments that a stretch covers, and a blank row for each stretch that covers none: a missed beat counts."""
    first_unit = 0
    for lesson in lessons:
        case, stretches = lesson.case, lesson.stretches
        middle = (case.segments["start"] + case.segments["end"]).to_numpy() / 2
        position = np.arange(len(middle)) if lesson.aligned else covering(stretches, middle)
        rows = case.segments.assign(label=stretches["label"].to_numpy()[position])[position >= 0]
        inputs = {name: values[position >= 0] for name, values in case.inputs.items()}

        centre = (stretches["start"].to_numpy() + np.minimum(stretches["end"].to_numpy(), case.edges[-1] + 1)) / 2
        empty = np.searchsorted(middle, stretches["start"]) == np.searchsorted(middle, stretches["end"])
        empty &= (centre >= 0) & (centre < case.edges[-1])
        if lesson.offset is not None and not lesson.aligned and empty.any():
            unit = np.searchsorted(case.edges, centre[empty], "right") - 1
            missed = stretches.loc[empty, ["start", "end", "label"]].assign(unit=unit, quality=UNDETECTED, caution="")
            rows = pd.concat([rows, missed])
            inputs = {
                name: np.concatenate([values, np.zeros((len(missed), *values.shape[1:]), np.float32)])
                for name, values in inputs.items()
            }
        if len(rows):
            offset = lesson.offset or 0.0
            moved = {"start": rows["start"] + offset, "end": rows["end"] + offset, "unit": rows["unit"] + first_unit}
            yield Examples(inputs, rows.assign(**moved, simulated=lesson.offset is None, learnt=lesson.learnt))
        first_unit += len(case.edges) - 1

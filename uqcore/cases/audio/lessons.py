"""Labels for the windows of a recording in which some breaths are labelled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from uqcore.cases.audio.case import WINDOW_SECONDS, Heard, cut, hear, windows
from uqcore.records import OK, Diagnosis, Lesson, Settings


def _lesson(heard: Heard, spans: np.ndarray, labels: np.ndarray) -> Lesson:
    order = np.argsort(spans.mean(1), kind="stable")
    case = cut(heard, spans[order])
    return Lesson(case, case.segments[["start", "end"]].assign(label=labels[order]), aligned=True)


def _marked(heard: Heard, stretches: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The labelled spans. A row for the whole file labels each of its windows."""
    spans, labels = [np.empty((0, 2))], []
    for start, end, label in stretches[["start", "end", "label"]].itertuples(index=False):
        if start < heard.edges[-1]:
            spans.append(
                windows(np.clip(heard.edges, start, None))
                if np.isinf(end)
                else np.array([[max(start, 0), min(end, heard.edges[-1])]])
            )
            labels += [label] * len(spans[-1])
    return np.concatenate(spans), np.array(labels, object)


def breaths(path: Path, settings: Settings, stretches: pd.DataFrame) -> Lesson:
    """Each labelled stretch as one segment."""
    heard = hear(path)
    return _lesson(heard, *_marked(heard, stretches))


def teach(
    path: Path,
    settings: Settings,
    stretches: pd.DataFrame,
    classes: Sequence[Diagnosis],
    count: int,
    rng: np.random.Generator,
) -> Iterator[Lesson]:
    """To validate on, the recording cut without its labels. To learn from, its breaths, and `count` windows on each."""
    heard = hear(path)
    spans, labels = _marked(heard, stretches)
    if not len(spans):
        return
    harmless = [each.id for each in classes if not each.serious]
    serious = ~np.isin(labels, harmless)

    def label_of(cuts: np.ndarray) -> np.ndarray:
        """A serious breath that lies mostly within the cut names it. Otherwise the nearest breath does."""
        overlap = np.minimum(cuts[:, None, 1], spans[:, 1]) - np.maximum(cuts[:, None, 0], spans[:, 0])
        held = overlap / np.minimum(np.diff(spans)[:, 0], WINDOW_SECONDS)
        return labels[(held + 1000 * (serious & (held >= 0.5))).argmax(1)]

    blind = windows(heard.edges)
    yield replace(_lesson(heard, blind, label_of(blind)), learnt=False)
    if not count:
        return
    centres = np.repeat(spans.mean(1), count) + rng.uniform(-0.8, 0.8, count * len(spans))
    starts = np.clip(centres - WINDOW_SECONDS / 2, 0, max(0, heard.edges[-1] - WINDOW_SECONDS))
    around = np.unique(np.column_stack([starts, np.minimum(starts + WINDOW_SECONDS, heard.edges[-1])]), axis=0)
    # Not every breath is labelled, so a window is known to be harmless only where the whole recording is.
    known = ~np.isin(label_of(around), harmless) | ~serious.any()
    cuts = [spans, around[known], *[blind] * (not serious.any() and len(blind) > 1)]
    # A labelled breath is worth learning from even where its file is too short or too loud for a verdict.
    usable = replace(heard, faults=np.full(len(heard.faults), OK))
    named = np.concatenate([labels, *map(label_of, cuts[1:])])
    yield replace(_lesson(usable, np.concatenate(cuts), named), offset=None)

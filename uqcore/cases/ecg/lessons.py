"""Cut a labelled recording into the strips that a model learns from and is calibrated on."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import cast

import numpy as np
import pandas as pd

from uqcore.cases.ecg import simulation
from uqcore.cases.ecg.case import HALF_BEAT, STRIP_SECONDS, prepare, strip_edges
from uqcore.cases.ecg.cleaning import RATE
from uqcore.cases.stretches import covering
from uqcore.records import OK, Lesson, Tracing

AAMI = frozenset("NSVF")


def cut(tracing: Tracing, start: float, end: float) -> Tracing:
    return replace(tracing, samples=tracing.samples[round(start * tracing.rate) : round(end * tracing.rate)])


def strips(tracing: Tracing, stretches: pd.DataFrame) -> Iterator[Lesson]:
    """Each strip alone, as if it were all that the user had uploaded."""
    for start, end in pairwise(strip_edges(len(tracing.samples) / tracing.rate)):
        middle = (stretches["start"] + stretches["end"]) / 2
        # A beat's label belongs to one strip; a longer stretch, to every strip that it reaches.
        long = stretches["end"] - stretches["start"] > 4 * HALF_BEAT
        inside = stretches[
            middle.between(start, end, "left") | long & (stretches["start"] < end) & (stretches["end"] > start)
        ]
        if len(inside):
            shifted = inside.assign(start=inside["start"] - start, end=inside["end"] - start)
            yield Lesson(prepare(cut(tracing, start, end)), shifted, start)


def simulated(
    tracing: Tracing, stretches: pd.DataFrame, classes: Collection[str], count: int, rng: np.random.Generator
) -> Iterator[Lesson]:
    """`count` disturbed strips for each real one. Where the labels are AAMI groups, half get a new rhythm too."""
    case = prepare(tracing)
    lead = cast(Tracing, case.parts["signal"]).samples.astype(float)
    beats = case.segments[case.segments["quality"] == OK]
    times = ((beats["start"] + beats["end"]) / 2).to_numpy()
    position = covering(stretches, times)
    times, labels = times[position >= 0], stretches["label"].to_numpy(str)[position[position >= 0]]
    ventricular = simulation.windows(lead, times[labels == "V"])
    retimable = set(classes) >= AAMI
    for _ in range(count * len(np.unique(times // STRIP_SECONDS))):
        seconds = rng.choice([10, STRIP_SECONDS], p=[0.3, 0.7])
        start = np.clip(rng.choice(times) - rng.uniform(0, seconds), 0, max(0, len(lead) / RATE - seconds))
        first = round(start * RATE)
        inside = (times >= start - HALF_BEAT) & (times < start + seconds + HALF_BEAT)
        strip = simulation.Strip(lead[first : first + seconds * RATE], times[inside] - first / RATE, labels[inside])
        if retimable and rng.random() < 0.5:
            strip = simulation.retime(strip, ventricular, rng)
        strip = simulation.disturb(strip, rng)
        marks = pd.DataFrame({"start": strip.times - HALF_BEAT, "end": strip.times + HALF_BEAT, "label": strip.labels})
        if retimable:  # Noise that is taken for a beat is not an ectopic beat.
            marks.loc[len(marks)] = (-np.inf, np.inf, "N")
        yield Lesson(prepare(Tracing(strip.lead, RATE)), marks, None)

"""Fit on training rows, calibrate on rows that the network has not seen, and touch test rows only to report."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from uqcore.cases.modalities import modality
from uqcore.data.examples import Examples, gather
from uqcore.data.manifest import Manifest
from uqcore.data.splits import assign_folds, with_copies_joined
from uqcore.data.spool import pieces, spooled
from uqcore.methods.probe import Probe
from uqcore.metrics.predictions import positions
from uqcore.model import finished
from uqcore.predictor import Predictor
from uqcore.records import OK, Card, Description, InputError, Progress, Recipe, Settings
from uqcore.training.features import embedded
from uqcore.training.fitting import fit, new_network
from uqcore.triage.novelty import MEASURES
from uqcore.triage.policy import fit_policy
from uqcore.triage.summary import unit_numbers

_MOST_EMBEDDED = 50_000


def learn(
    recipe: Recipe,
    about: Description,
    manifest: Manifest,
    shifts: Iterable[Examples],
    settings: Settings,
    checkpoints: Path | None,
    progress: Progress | None,
) -> tuple[Card, dict[str, np.ndarray], pd.DataFrame]:
    """A bundle's card, tensors and held-out predictions.

    With no `val` split, every training row is predicted by a network that never saw its group, and the network that
    is kept is then trained on them all.
    """
    classes = tuple(diagnosis.id for diagnosis in about.classes)
    split = manifest.rows["split"].replace("", "train").mask(manifest.rows["shift"] != "", "test")

    # The system's temporary folder is often memory itself.
    scratch = checkpoints and next(folder for folder in checkpoints.parents if folder.is_dir())
    frozen = new_network(recipe, len(classes)).settled() if recipe.trunk == "frozen" else None

    def cached(parts: Iterable[Examples]) -> Iterable[Examples]:
        return embedded(frozen, parts) if frozen else parts

    def read(name: str, variations: int = 0) -> list[Examples]:
        part, kind = manifest.where(split == name), modality(recipe.takes)
        if part.rows.empty:
            return []
        parts = gather(
            part, kind, settings, classes=about.classes, variations=variations, seed=recipe.seed, progress=progress
        )
        return [spooled(cached(parts), scratch)]

    def predicted(predictor: Predictor, examples: Examples, name: str) -> pd.DataFrame:
        return rounded(predictor.predict(examples.inputs, examples.rows.assign(split=name), classes))

    (training,), validation, test = read("train", recipe.variations), read("val"), read("test")
    real, label = ~training.rows["simulated"].to_numpy(bool), positions(training.rows["label"], classes)
    usable = np.where((training.rows["quality"] == OK) & training.rows["learnt"], label, -1)
    readable = np.flatnonzero(real & (training.rows["quality"] == OK))
    cases = readable[np.unique(unit_numbers(training.rows)[readable], return_index=True)[1]]
    # Where lessons are cut otherwise than a user's case, one segment of each real case says what is familiar.
    familiar = usable >= 0 if training.rows["learnt"].all() else np.isin(np.arange(len(label)), cases)
    for missing in set(range(len(classes))) - set(usable):
        raise InputError(f"No segment of the class '{classes[missing]}' passed the quality checks. Check those files.")

    def fitted(stage: str, rows: np.ndarray) -> Predictor:
        if not (rows & (usable >= 0)).any():
            raise InputError("Too few groups have readable segments to hold one out. Add recordings of more patients.")
        groups = pd.factorize(training.rows["group"])[0]
        labels = np.where(rows, usable, -1)
        network = fit(recipe, training.inputs, labels, len(classes), checkpoints, progress, groups, stage=stage)
        known = np.random.default_rng(recipe.seed).permutation(np.flatnonzero(rows & familiar))[:_MOST_EMBEDDED]
        embeddings = np.concatenate([network.predict(piece.inputs).embedding for piece in pieces(training, known)])
        embeddings = np.nan_to_num(embeddings)
        if recipe.probe:
            network.probe = Probe.fit(embeddings, label[known], len(classes)).to(network.device)
        among = {"novelty": np.ones(len(known), bool)}
        if recipe.trusted:
            among["unfamiliarity"] = training.rows["source"].to_numpy()[known] == recipe.trusted
        measure = MEASURES[recipe.novelty]
        return Predictor(
            recipe,
            network,
            {name: measure.fit(embeddings[kept], label[known][kept], recipe.seed) for name, kept in among.items()},
        )

    held = []
    if not validation:
        group = training.rows["group"]
        if group.nunique() == 1:  # One patient: hold out units, and the card says what that means.
            group = pd.Series(unit_numbers(training.rows)).astype(str)
            usable[~real] = -1
        group = with_copies_joined(group, cases, max(training.inputs.values(), key=np.size))
        training = Examples(training.inputs, training.rows.assign(group=group))
        folds = assign_folds(label[real], group[real], recipe.folds)
        fold = group.map(dict(zip(group[real], folds, strict=True))).to_numpy()
        for number in range(folds.max() + 1 if recipe.refit else 1):
            final = fitted(f"Fold {number + 1} of {folds.max() + 1}" if recipe.refit else "Training", fold != number)
            unseen = spooled(pieces(training, np.flatnonzero(real & (fold == number))), scratch)
            held.append(predicted(final, unseen, "val"))
    if validation or recipe.refit:
        final = fitted("Training", np.ones(len(label), bool))
    held += [predicted(final, examples, "val") for examples in validation]

    serious = [diagnosis.id for diagnosis in about.classes if diagnosis.serious]
    card = Card(
        about=about,
        recipe=recipe,
        policy=fit_policy(pd.concat(held, ignore_index=True), classes, serious, recipe),
    )
    stored = Predictor.restore(card, final.tensors())  # Report on the float16 weights that users get.
    held += [predicted(stored, examples, "test") for examples in chain(test, cached(shifts))]
    table = finished(pd.concat(held, ignore_index=True), card, card.policy)
    return (
        card,
        final.tensors(),
        rounded(table.drop(columns=[name for name in table.filter(regex="^u_") if name not in held[0]])),
    )


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    """To 11 significant bits, which a bundle stores in a third of the space."""
    numbers = table.filter(regex="^(alpha_|logit_|p_|score$|novelty$|unfamiliarity$)")
    mantissa, exponent = np.frexp(numbers.to_numpy(float))
    return table.assign(
        **dict(zip(numbers, np.ldexp(np.round(mantissa * 2048) / 2048, exponent).T.astype(np.float32), strict=True))
    )

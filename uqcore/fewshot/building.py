"""From a few labelled examples to a model that every page and command can use."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
import torch

from uqcore import bundle
from uqcore.cases import clinical
from uqcore.cases.modalities import modality
from uqcore.data.audit import audit
from uqcore.data.examples import Examples, gather
from uqcore.data.manifest import Manifest, read_manifest, with_class_ids
from uqcore.fewshot import checking
from uqcore.fewshot.cohort import Cohort, Reading, labelled_manifest, plan, read_cohort
from uqcore.fewshot.drafts import Draft, calibrated
from uqcore.fewshot.keeping import keep_files
from uqcore.methods import priors
from uqcore.methods.metric import PrototypeHead
from uqcore.methods.network import FEATURES
from uqcore.model import Model
from uqcore.records import OK, Description, Diagnosis, InputError, Progress
from uqcore.training.fitting import balanced, fit, new_network
from uqcore.training.run import option_words, with_serious

MOST_EXAMPLES, MOST_CLASSES = 2000, 200


def build(
    manifest: str | Path,
    out: str | Path,
    *,
    serious: Sequence[str] | None = None,
    reading: Reading | None = None,
    prior: str | Path | None = None,
    typical: str | Path | None = None,
    typical_weight: float = 2.0,
    steps: int = 0,
    tune_encoder: bool = False,
    keep: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Model:
    """Build and save. `typical` lists textbook cases, each of which weighs as `typical_weight` examples in its
    class's prior mean. `steps` of episodic training adapt the prior, and with `tune_encoder` the encoder too.
    The bundle holds the examples' files only with `keep`."""
    bundle.check_destination(Path(out), overwrite)
    listed = labelled_manifest(manifest, progress)
    textbook, title = read_manifest(Path(typical)) if typical else None, Path(out).resolve().name
    steps = steps or 60 * tune_encoder
    made = draft(listed, title, serious, reading, prior, textbook, typical_weight, steps, tune_encoder, progress)
    if progress:
        for sentence in made.suspects():
            progress(sentence, 1, 1, None)
    options = asdict(reading or Reading()) | {"serious": serious, "steps": steps, "tune_encoder": tune_encoder}
    options |= {"prior": prior and Path(prior).name, "typical": typical and Path(typical).name}
    options |= {"typical_weight": typical and typical_weight}
    words = ["uqcore", "fewshot", "build", Path(manifest).name, "--out", title, *option_words(options)]
    about = made.model.card.about.model_copy(update={"command": shlex.join(words)})
    saved = replace(made.model, card=made.model.card.model_copy(update={"about": about})).save(out, overwrite=overwrite)
    kept = keep_files(listed, Path(out)) if keep else None
    for folder in sorted(Path(out).glob("examples*")) if progress else ():
        whose = "These examples'" if folder == kept else "An earlier model's"
        cast(Progress, progress)(f"{whose} files are in {folder}: delete it before you share the model", 1, 1, None)
    return saved


def draft(
    manifest: Manifest,
    title: str,
    serious: Sequence[str] | None = None,
    reading: Reading | None = None,
    prior: str | Path | None = None,
    typical: Manifest | None = None,
    typical_weight: float = 2.0,
    steps: int = 0,
    tune_encoder: bool = False,
    progress: Progress | None = None,
) -> Draft:
    """Rows of a `test` split are only reported on. All others are examples, and each is validated by the rest."""
    reading, tested = reading or Reading(), manifest.rows["split"] == "test"
    own = labelled_manifest(manifest.where(~tested))
    classes = tuple(sorted(set(own.rows["label"])))
    if len(classes) > MOST_CLASSES:
        raise InputError(f"There are {len(classes):,} classes, and the limit is {MOST_CLASSES}. Check the labels.")
    if not 0 < typical_weight <= 1000:
        raise InputError("A typical case must weigh more than 0 examples, and at most 1,000.")
    about = with_serious(_describe(title, classes), serious)
    if tested.any() and (
        leaks := audit(replace(manifest, rows=manifest.rows.assign(split=tested.map({True: "test", False: ""}))))
    ):
        raise InputError(f"{leaks[0].sentence} Keep each patient on one side of the split.")
    if len(own.rows) > MOST_EXAMPLES and np.isinf(own.rows["end"]).all():
        raise InputError(
            f"There are {len(own.rows):,} examples, and the limit is {MOST_EXAMPLES:,}. Use `uqcore train`."
        )

    recipe = plan(own, reading, progress)
    if recipe.columns:
        recipe = recipe.model_copy(update={"columns": clinical.fitted(own.others, recipe.columns)})
    network = new_network(recipe, len(classes))
    if prior:
        priors.read(Path(prior)).restore("bayesian", cast(PrototypeHead, network.head).learner)
    cohort = read_cohort(own, recipe, reading, progress, network.settled())
    untouched = set(cohort.rows["group"])
    if steps:
        cohort, untouched = _trained(cohort, own, reading, steps, tune_encoder, progress)
    if len(cohort.rows) > 256:  # The covariance reads only the first rows, so those are balanced.
        cohort = cohort.where(balanced(cohort.label, cohort.group, MOST_EXAMPLES, np.random.default_rng(0)))

    def others(part: Manifest) -> Cohort:
        found = read_cohort(with_class_ids(part, about.classes), cohort.recipe, reading, progress, cohort.network)
        return replace(found, classes=classes)

    head, member = cast(PrototypeHead, cohort.network.head), torch.eye(len(classes))
    known = [(cohort, 1.0), *([(others(typical), typical_weight)] if typical else [])]
    head.adopt(
        torch.cat([torch.tensor(each.features) for each, _ in known]).to(cohort.network.device),
        torch.cat([weight * member[each.label] for each, weight in known]).to(cohort.network.device),
    )
    return calibrated(cohort, about, untouched, others(manifest.where(tested)) if tested.any() else None)


def _trained(
    cohort: Cohort, manifest: Manifest, reading: Reading, steps: int, tune_encoder: bool, progress: Progress | None
) -> tuple[Cohort, set[str]]:
    """After episodes on most of the groups, and the groups that were spared, which alone can validate it."""
    spared = set(cohort.rows["group"][checking.folds_of(cohort.label, cohort.group) % 4 == 0])
    recipe = cohort.recipe.model_copy(update={"steps": steps, "learning_rate": 3e-3, "clip": 1.0, "batch": 40})
    examples, network = Examples({FEATURES: cohort.features}, cohort.rows), cohort.network
    if tune_encoder:
        if recipe.takes == "table":
            raise InputError("A table has no encoder to tune. Use --steps alone.")
        recipe = recipe.model_copy(update={"trunk": "tuned", "learning_rate": 3e-4 if recipe.borrowed else 2e-5})
        examples = Examples.join(gather(manifest, modality(recipe.takes), recipe.settings(reading.rate, reading.lead)))
        network = new_network(recipe, len(cohort.classes))
        cast(PrototypeHead, network.head).learner.load_state_dict(
            cast(PrototypeHead, cohort.network.head).learner.state_dict()
        )
    network.head.requires_grad_(True)
    rows = examples.rows
    label = np.where(
        (rows["quality"] == OK) & ~rows["group"].isin(spared), pd.Index(cohort.classes).get_indexer(rows["label"]), -1
    )
    if np.bincount(label[label >= 0], minlength=len(cohort.classes)).min() < 2:
        raise InputError("Episodic training needs about three patients in each class. Add more, or leave it out.")

    groups = pd.factorize(rows["group"])[0]
    network = fit(recipe, examples.inputs, label, len(cohort.classes), None, progress, groups, network, "Episodes")
    if tune_encoder:
        return read_cohort(manifest, recipe, reading, progress, network), spared
    return replace(cohort, recipe=recipe), spared


def _describe(title: str, classes: Sequence[str]) -> Description:
    return Description(
        title=title,
        classes=tuple(Diagnosis(id=name, name=name) for name in classes),
        looks_for=f"Only these were looked for: {', '.join(classes)}.",
        trained_on="",
    )

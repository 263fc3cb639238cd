"""Xia et al.'s experiments. Every method gets the same network, steps, tuning, calibration and novelty score."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import entr, log_softmax, softmax

from uqcore.cases.modalities import modality
from uqcore.cases.table import write_table
from uqcore.data import prepared, ucr
from uqcore.data.audit import without_leaks
from uqcore.data.examples import Examples, gather, with_subgroups
from uqcore.data.manifest import Manifest, read_manifest, with_class_ids
from uqcore.data.splits import assign_folds
from uqcore.methods import METHODS
from uqcore.metrics.predictions import SUBGROUPS, columns, matrix, positions
from uqcore.predictor import Predictor
from uqcore.records import Progress, Recipe, Settings
from uqcore.training import checkpoint, recipes
from uqcore.training.features import embedded
from uqcore.training.fitting import fit, new_network
from uqcore.training.shipped import RECIPES, SHIPPED
from uqcore.triage.calibration import fit_scaling, raw_logits
from uqcore.triage.novelty import MEASURES
from uqcore.triage.uncertainty import of_dirichlet

SEEDS = 5
TEMPERATURE_SCALING = "Temperature scaling"
_RATES = (1, 1 / 3)
"""The tuning budget: each method tries these multiples of the learning rate, on the first seed's validation rows."""
_SHIFTED = 200
_QUICK_ENCODER = "convnext_pico.d1_in1k"
_TABLE_II = (
    "softmax",
    "weighted",
    "oversampled",
    "logit-adjusted",
    "sdc",
    "edl",
    "edl-weighted",
    "edl-oversampled",
    "mc-dropout",
    "ensemble",
    "cb-edl",
    "class-balanced-edl",
)


@dataclass(frozen=True)
class Task:
    recipe: Recipe
    classes: tuple[str, ...]
    training: Examples
    tested: Examples
    """The test rows and the shifted ones."""
    methods: Sequence[str]
    scenarios: Mapping[str, Mapping[str, float]]
    """Name → the share of each thinned class that is kept for training."""


def _task(
    recipe: Recipe, manifest: Manifest, shifts: Sequence[Examples], methods: Sequence[str], progress: Progress | None
) -> Task:
    def encoded(parts: Iterator[Examples]) -> Examples:
        return Examples.join(embedded(frozen, parts) if frozen else parts)

    def sample(whole: Examples) -> Examples:
        return whole.where(np.random.default_rng(0).permutation(len(whole.rows)) < _SHIFTED)

    classes = tuple(sorted(set(manifest.rows["label"])))
    frozen = new_network(recipe, len(classes)).settled() if recipe.trunk == "frozen" else None
    own = encoded(gather(manifest, modality(recipe.takes), Settings(), progress=progress))
    own = Examples(own.inputs, with_subgroups(own.rows, manifest))
    tested = (own.rows["split"] == "test").to_numpy()
    foreign = [encoded(iter([sample(each)])) for each in shifts]
    return Task(recipe, classes, own.where(~tested), Examples.join([own.where(tested), *foreign]), methods, {"": {}})


def ecg(data: Path, full: bool, progress: Progress | None, only: Sequence[str] = ()) -> Task:
    manifest = with_class_ids(ucr.manifest(data), SHIPPED["ecg-beat"].about.classes)
    manifest = manifest.where(manifest.rows["label"].isin(only)) if only else manifest
    foreign = Examples.join(ucr.shifts(data))
    shifts = [foreign.where((foreign.rows["shift"] == name).to_numpy()) for name in ("near", "far")]
    methods = [*_TABLE_II, *(name for name, row in METHODS.items() if name not in _TABLE_II and not row.episodic)]
    return _task(recipes.DEFAULTS["beats"], manifest, shifts, methods, progress)


def imbalance(data: Path, full: bool, progress: Progress | None) -> Task:
    """Table III: normal against R-on-T beats, of which all, a half and a quarter are kept."""
    scenarios = {name: {"r_on_t": share} for name, share in (("35.3%", 1), ("17.7%", 0.5), ("8.8%", 0.25))}
    return replace(ecg(data, full, progress, ("normal", "r_on_t")), methods=("edl", "cb-edl"), scenarios=scenarios)


def _pictures(full: bool) -> Recipe:
    return RECIPES["skin-densenet121"].recipe if full else recipes.frozen("image", encoder=_QUICK_ENCODER)


def skin(data: Path, full: bool, progress: Progress | None) -> Task:
    manifest = prepared.skin(data)
    manifest = replace(manifest, table=read_manifest(data / "ham10000").others.loc[manifest.rows.index])
    return _task(_pictures(full), manifest, list(SHIPPED["skin"].shifts(data)), _TABLE_II, progress)


def lung(data: Path, full: bool, progress: Progress | None) -> Task:
    quick = {"trunk": "frozen", "steps": 400, "learning_rate": 2e-3, "weight_decay": 0.5, "clip": None}
    recipe = RECIPES["lung-resnet34"].recipe if full else recipes.DEFAULTS["audio"].model_copy(update=quick)
    manifest, shifts = (
        without_leaks(read_manifest(prepared.folder_of(data, "icbhi"))),
        SHIPPED["lung"].shifts(data),
    )
    return _task(recipe.model_copy(update={"sharing": 0}), manifest, list(shifts), _TABLE_II, progress)


def cifar(data: Path, full: bool, progress: Progress | None) -> Task:
    """Figure 3: all ten classes whole, and then the last five cut to a tenth."""
    manifest = read_manifest(prepared.folder_of(data, "cifar10"))
    tested = manifest.rows.groupby("label").cumcount() % 10 < 3
    manifest = replace(manifest, rows=manifest.rows.assign(split=tested.map({True: "test", False: "train"})))
    task = _task(_pictures(full), manifest, [], ("edl", "cb-edl"), progress)
    return replace(task, scenarios={"balanced": {}, "imbalanced": dict.fromkeys(task.classes[5:], 0.1)})


TASKS: dict[str, Callable[[Path, bool, Progress | None], Task]] = {
    "ecg": ecg,
    "skin": skin,
    "lung": lung,
    "imbalance": imbalance,
    "cifar": cifar,
}


def run_all(task: Task, work: Path, seeds: int = SEEDS, progress: Progress | None = None) -> pd.DataFrame:
    """A predictions table of every method and seed. A run that `work` already holds is not made again."""

    def run(method: str, scenario: str, seed: int, rate: float) -> pd.DataFrame:
        path = work / f"{method} {scenario} seed {seed} rate {rate:.2f}.parquet"
        if not path.exists():
            changes = {"method": method, "seed": seed, "learning_rate": rate * task.recipe.learning_rate}
            write_table(_one_run(task, task.recipe.model_copy(update=changes), task.scenarios[scenario], work), path)
            checkpoint.clear(work)
        return pd.read_parquet(path)

    tables, planned = [], [(method, scenario) for scenario in task.scenarios for method in task.methods]
    for done, (method, scenario) in enumerate(planned):
        rate = min(_RATES, key=lambda rate: _validation_loss(run(method, scenario, 0, rate), task.classes))
        for seed in range(seeds):
            table = run(method, scenario, seed, rate).assign(seed=seed)
            tables.append(table.assign(method=", ".join(filter(None, [METHODS[method].title, scenario]))))
            if method == "softmax":
                tables.append(_tempered(table, task.classes).assign(method=TEMPERATURE_SCALING))
            if progress:
                progress("Runs", done * seeds + seed + 1, len(planned) * seeds, None)
    return _compact(pd.concat(tables, ignore_index=True))


def _one_run(task: Task, recipe: Recipe, kept: Mapping[str, float], work: Path) -> pd.DataFrame:
    """Each seed holds out another fifth of the training groups. `score` is the paper's uncertainty."""
    rows, rng = task.training.rows, np.random.default_rng(recipe.seed)
    label = positions(rows["label"], task.classes)
    place = pd.Series(rng.random(len(rows))).groupby(label).rank(pct=True).to_numpy()
    present = place <= rows["label"].map(lambda name: kept.get(name, 1)).to_numpy()
    held = assign_folds(label, rows["group"], SEEDS) == recipe.seed % SEEDS
    network = fit(recipe, task.training.inputs, np.where(present & ~held, label, -1), len(task.classes), work)
    learnt = task.training.where(present & ~held)
    reference = MEASURES["neighbours"].fit(
        network.predict(learnt.inputs).embedding, label[present & ~held], recipe.seed
    )

    validation = task.training.where(present & held)
    asked = Examples.join([Examples(validation.inputs, validation.rows.assign(split="val")), task.tested])
    predictor = Predictor(
        recipe.model_copy(update={"novelty": "neighbours", "calibrated_on": "alpha"}), network, {"distance": reference}
    )
    table = predictor.predict(asked.inputs, asked.rows, task.classes)
    logits = log_softmax(raw_logits(table, task.classes), axis=1)
    evidential = f"alpha_{task.classes[0]}" in table
    score = (
        of_dirichlet(matrix(table, "alpha_", task.classes))["differential_entropy"]
        if evidential
        else entr(np.exp(logits)).sum(1)
    )
    about = table[["label", "group", "split", "shift", "distance", *(name for name in SUBGROUPS[:-1] if name in table)]]
    return about.assign(**columns("logit_", task.classes, logits), score=score)


def _validation(table: pd.DataFrame, classes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    rows = table[table["split"] == "val"]
    return matrix(rows, "logit_", classes), positions(rows["label"], classes)


def _validation_loss(table: pd.DataFrame, classes: Sequence[str]) -> float:
    logits, label = _validation(table, classes)
    temperature, bias, _ = fit_scaling(logits, label)
    return -log_softmax(logits / temperature + bias, axis=1)[np.arange(len(label)), label].mean()


def _tempered(table: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """One temperature, and no bias (Guo et al. 2017)."""
    logits, label = _validation(table, classes)
    scale = minimize_scalar(
        lambda by: -log_softmax(by * logits, axis=1)[np.arange(len(label)), label].mean(), bounds=(0.05, 5)
    ).x
    logits = log_softmax(scale * matrix(table, "logit_", classes), axis=1)
    return table.assign(**columns("logit_", classes, logits), score=entr(softmax(logits, axis=1)).sum(1))


def _compact(table: pd.DataFrame) -> pd.DataFrame:
    """Logits to a sixteenth, and scores to 8 significant bits, which is small enough to ship."""
    logits = (16 * table.filter(regex="^logit_")).round() / 16
    mantissa, exponent = np.frexp(table[["score", "distance"]].to_numpy(float))
    table[["score", "distance"]] = np.ldexp(np.round(mantissa * 256) / 256, exponent).astype(np.float32)
    table[list(logits)] = logits.astype(np.float32)
    return table.assign(group=pd.factorize(table["group"])[0].astype(str))

"""From a manifest or a shipped recipe to a calibrated bundle."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from uqcore import bundle, methods
from uqcore.cases import clinical
from uqcore.cases.modalities import modality
from uqcore.data.examples import Examples
from uqcore.data.kinds import kind_of, parts_of
from uqcore.data.manifest import Manifest, read_manifest, with_class_ids
from uqcore.data.splits import check_trainable
from uqcore.locations import data_folder
from uqcore.model import Model, load
from uqcore.processes import accelerator, is_first
from uqcore.records import Description, Diagnosis, InputError, Progress, Recipe, Settings
from uqcore.training import checkpoint, recipes
from uqcore.training.learning import learn
from uqcore.training.shipped import RECIPES
from uqcore.triage.report import check_serious


def train(
    source: str | Path,
    out: str | Path,
    *,
    serious: Sequence[str] | None = None,
    method: str | None = None,
    quick: bool = False,
    encoder: str | None = None,
    takes: str | None = None,
    columns: Sequence[str] | None = None,
    categories: Sequence[str] = (),
    steps: int | None = None,
    batch: int | None = None,
    seed: int = 0,
    rate: float | None = None,
    lead: str | None = None,
    data: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Model:
    """Train, calibrate and save. `source` is a shipped model's name, or a manifest. The same call again resumes.

    `quick` trains on frozen features. Clinical columns are joined to a picture only if `takes` or `columns` says so.
    """
    out, settings = Path(out).resolve(), Settings(rate, lead)
    bundle.check_destination(out, overwrite)
    shifts: Iterable[Examples] = ()
    if isinstance(source, str) and source in RECIPES:
        if Path(source).exists() and not (Path(source) / bundle.CARD).exists():
            raise InputError(
                f"'{source}' is a recipe, and is also here. Give ./{source}, or run the recipe from elsewhere."
            )
        shipped, folder = RECIPES[source], Path(data or data_folder())
        recipe, about = shipped.recipe, shipped.about
        manifest, shifts = with_class_ids(shipped.manifest(folder), about.classes), list(shipped.shifts(folder))
    else:
        if not Path(source).exists():
            raise InputError(f"'{source}' is neither a manifest nor a recipe ({', '.join(RECIPES)}).")
        manifest = read_manifest(Path(source))
        kind, found = parts_of(
            manifest, settings, takes or (None if columns else kind_of(manifest, settings)), columns, categories
        )
        recipe, about = (
            recipes.DEFAULTS.get(kind, Recipe(takes=kind, columns=found)),
            describe(manifest, Path(source).name, out.name),
        )
    check_trainable(manifest)
    if quick or recipe.takes not in recipes.DEFAULTS:
        learnt = manifest.others[manifest.rows["split"].isin(("", "train")).to_numpy()]
        scaled = clinical.fitted(learnt, recipe.columns) if recipe.columns else ()
        recipe = recipes.frozen(recipe.takes, scaled, encoder).model_copy(update={"trusted": recipe.trusted})
        about = about.model_copy(update=recipes.borrowed_terms(recipe))
    if method and methods.method(method).episodic:
        recipe = recipe.model_copy(update={"probe": False, "clip": 1.0, "members": 1})
    if serious is not None:
        about = with_serious(about, serious)
    if encoder and not recipe.encoder:
        raise InputError(f"--encoder is for pictures and sound, and this model takes {modality(recipe.takes).takes}.")
    changes = {"seed": seed, "steps": steps, "encoder": encoder, "method": method, "batch": batch}
    try:
        recipe = Recipe.model_validate(
            recipe.model_dump() | {name: new for name, new in changes.items() if new is not None}
        )
    except ValidationError:
        raise InputError(
            "The number of steps must be at least 1, the batch at least 2, and the seed at least 0."
        ) from None
    options = {"serious": serious, "quick": quick, "takes": takes, "columns": columns, "categories": categories}
    words = option_words(options | changes | {"rate": rate, "lead": lead})
    about = about.model_copy(update={"command": f"{about.command} {shlex.join(words)}".strip()})

    checkpoints = out.with_name(f"{out.name}.checkpoints")
    card, tensors, heldout = learn(recipe, about, manifest, shifts, recipe.settings(rate, lead), checkpoints, progress)
    if not (isinstance(source, str) and source in RECIPES):  # File names and ids may be patients' own.
        case, group = (heldout.groupby(name, sort=False).ngroup().add(1).astype(str) for name in ("id", "group"))
        heldout = heldout.assign(id="Case " + case, group=group)
    with accelerator().main_process_first():
        if is_first():
            bundle.write(out, card, tensors, heldout)
            checkpoint.clear(checkpoints)
    return load(out)


def option_words(options: Mapping[str, object]) -> list[str]:
    """Those that are set, as a command line gives them."""
    words = []
    for name, value in options.items():
        spelt = ",".join(value) if isinstance(value, list | tuple) else str(value)
        words += [f"--{name.replace('_', '-')}", spelt][: 0 if not value else 1 if value is True else 2]
    return words


def with_serious(about: Description, serious: Sequence[str] | None) -> Description:
    grave = check_serious(serious, [diagnosis.id for diagnosis in about.classes])
    classes = tuple(each.model_copy(update={"serious": each.id in grave}) for each in about.classes)
    return about.model_copy(update={"classes": classes})


def describe(manifest: Manifest, source: str, out: str) -> Description:
    rows = manifest.rows[manifest.rows["shift"] == ""]
    classes, tested = sorted(set(rows["label"])), rows["split"] == "test"

    def size(part: pd.DataFrame) -> str:
        return f"{len(part):,} rows of {source}, in {part['group'].nunique():,} groups." if len(part) else ""

    return Description(
        title=out,
        classes=tuple(Diagnosis(id=name, name=name) for name in classes),
        looks_for=f"Only these were looked for: {', '.join(classes)}.",
        trained_on=size(rows[~tested]),
        tested_on=size(rows[tested]),
        one_patient=rows["group"].nunique() == 1,
        command=shlex.join(["uqcore", "train", source, "--out", out]),
    )

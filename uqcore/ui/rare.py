"""A few-shot model in the making: its prototypes, a case to try it on, and saving it."""

from dataclasses import replace

import numpy as np
import streamlit as st

from uqcore import bundle
from uqcore.cases import clinical
from uqcore.cases.samples import SAMPLES_BY_KIND
from uqcore.encoders import PUBLIC, public
from uqcore.explain.saliency import column_saliency
from uqcore.fewshot import inspection
from uqcore.fewshot.building import draft
from uqcore.fewshot.cohort import Reading
from uqcore.fewshot.drafts import Draft
from uqcore.fewshot.keeping import keep_files
from uqcore.plots import prototypes as plots
from uqcore.records import Assessment, Findings, InputError
from uqcore.triage import wording
from uqcore.ui import chart, form, models, text, uploads
from uqcore.ui.examples import Shelf
from uqcore.ui.memory import remembered

_ENCODERS = (public.SWIN, "vit_small_patch14_dinov2.lvd142m", "efficientnet_b0.ra_in1k", "resnet34.a1_in1k")


def pick_serious(key: str, shelf: Shelf) -> list[str]:
    classes = sorted(set(shelf.table["label"].dropna().str.strip()) - {""})
    harmless = st.session_state.setdefault(
        f"{key}:harmless", set(classes) - set(classes if shelf.serious is None else shelf.serious)
    )
    serious = st.multiselect(
        "Serious classes, which must not be missed",
        classes,
        [name for name in classes if name not in harmless],
        key=f"{key}:serious:{hash(tuple(classes))}",
    )
    st.session_state[f"{key}:harmless"] = (harmless | set(classes)) - set(serious)
    return serious


def pick_reading(key: str, shelf: Shelf) -> Reading:
    if shelf.kind in PUBLIC:
        encoder = st.selectbox(
            "Encoder, by its timm name", _ENCODERS, key="rare:encoder", accept_new_options=True, persist_state="session"
        )
        return Reading(encoder=encoder)
    rate = None
    if shelf.kind == "ecg" and not shelf.about:
        rate = st.number_input(
            "Sampling rate in Hz, if the files state none", 1.0, value=None, key=f"{key}:rate", persist_state="session"
        )
    return Reading(shelf.kind, rate=rate)


def learn(key: str, shelf: Shelf, serious: list[str], reading: Reading) -> Draft:
    if reading.encoder:
        models.consent(public.download_size(reading.encoder), "the encoder")

    def made() -> Draft:
        with st.spinner("Learning…"), uploads.on_disk(shelf.files) as folder:
            manifest = shelf.manifest(folder)
            joined = reading.encoder and clinical.describe(manifest.others)
            takes = f"{shelf.kind}+table" if joined else shelf.kind
            return draft(manifest, "Rare disease model", serious, replace(reading, takes=takes))

    return remembered("draft", (key, shelf.table.to_csv(), serious, reading), made)


def try_case(key: str, shelf: Shelf, made: Draft, reading: Reading) -> Assessment | None:
    """The controls for one case, and its verdict if there is one."""
    model, files, cells = made.model, {}, None
    if shelf.trials is not None:
        number = st.number_input(
            f"Another patient, of {len(shelf.trials)}", 1, len(shelf.trials), key=f"{key}:trial", width=220
        )
        row = shelf.trials.iloc[number - 1]
        text.small(f"The biopsy's diagnosis: {row['label']}.")
        cells = {column.name: row.get(column.name) for column in model.card.recipe.columns}
    elif shelf.about:
        sample = SAMPLES_BY_KIND[shelf.kind][0]
        text.small("The next 30 seconds of the same recording.")
        files = {sample.file: sample.content()}
    else:
        if shelf.kind != "table":
            files = uploads.contents(st.file_uploader("A case to try", accept_multiple_files=True, key=f"{key}:case"))
        if model.card.recipe.columns:
            asked = tuple(column.name for column in model.card.recipe.columns)
            cells = form.cells(model.card.recipe.columns, f"{key}:form:{hash(asked)}")
    if not files and not cells:
        return None

    names = uploads.cases_among(model.modality, files)[::-1]
    name = (
        st.selectbox("Which file", names, key=f"{key}:which:{hash(tuple(names))}")
        if names[1:]
        else next(iter(names), None)
    )

    def assessed() -> Assessment:
        with uploads.on_disk(files) as folder:
            return model.assess(name and folder / name, table=cells, rate=reading.rate)

    try:
        return remembered("trial", (st.session_state["draft"][0], files, name, cells), assessed)
    except InputError as error:
        text.problem(str(error), "The case was not assessed")
    return None


def differential(made: Draft, result: Assessment) -> None:
    model, card = made.model, made.model.card
    look = wording.look(result, model.policy)
    text.banner(
        look, wording.BADGES[look], wording.headline(result, card), [result.reasons[0], wording.counted(result, card)]
    )
    if result.probabilities is None or result.finding is None:
        return
    ranked = sorted(result.probabilities.items(), key=lambda item: -item[1])
    text.bars((name + " (serious)" * (name in card.policy.serious), share) for name, share in ranked)
    text.small(
        f"If it is one of these. The chance that it is none of them: {result.none_of_these:.0%}.", *result.notes[:-1]
    )
    features = inspection.features_of(model, result.case, result.deciding)
    text.table(
        ["Nearest examples", "Class"], ([made.name(at), name] for at, name in inspection.nearest(model, features))
    )
    findings = result.case.parts.get("table")
    if isinstance(findings, Findings) and (weights := column_saliency(model, result.case, result.finding)):
        text.small(f"What speaks for {result.finding}:")
        chart.show(plots.column_weights(weights, findings.cells), "rare-columns", "What each column adds")


def prototypes(key: str, made: Draft, result: Assessment | None) -> None:
    head, most = made.head, int(np.bincount(made.examples.label).max())
    kinds = {"embedding": "The picture or signal", "columns": "The clinical columns"}
    kind = next(iter(head.widths))
    if len(head.widths) > 1:
        kind = st.radio(
            "Drawn from", list(head.widths), format_func=kinds.__getitem__, horizontal=True, key=f"{key}:part"
        )
    shots = st.slider("Examples a class in the picture", 1, most, most, key=f"{key}:shots:{most}") if most > 1 else 1
    features = inspection.features_of(made.model, result.case, result.deciding) if result and result.finding else None
    found, names = inspection.layout(head, kind, shots, features), [made.name(at) for at in range(len(head.support))]
    chart.show(
        plots.prototypes(found, made.examples.classes, names, inspection.layout(head, kind)),
        "prototypes",
        "The prototypes",
    )
    text.small(
        "Filled: where a class's prototype may be, which shrinks as examples are added. Dotted: its cases' spread.",
        "The plane was chosen to part these examples, so new cases overlap more than they do.",
    )


def checks(shelf: Shelf, made: Draft) -> None:
    others = shelf.table.drop(columns=["file", "label", "group", "start", "end"], errors="ignore")
    if unused := clinical.left_out(others, made.model.card.recipe.columns):
        text.paragraph(f"⚠ Left out, as they may name or describe a patient: {unused}.")
    known = ~np.isnan(made.held_out[:, 0])
    if known.any():
        right = (made.held_out[known].argmax(1) == made.examples.label[known]).sum()
        text.paragraph(f"Held out in turn, {right} of {known.sum()} examples are ranked first in their own class.")
    for sentence in made.suspects():
        text.paragraph(f"⚠ Mislabelled? {sentence}.")
    text.small(wording.bound_in_words(made.model.card, made.model.policy), made.model.card.about.limits[-1])


def saving(shelf: Shelf, made: Draft) -> None:
    with st.form("rare:save", border=False):
        name = st.text_input("Save it as", placeholder="a name for the model")
        keep = st.checkbox(
            "Keep the patients' files with it",
            help="Otherwise it holds only their features. Those of clinical columns are the values themselves.",
        )
        if not st.form_submit_button("Save"):
            return
    try:
        folder = bundle.place_for(name)
        about = made.model.card.about.model_copy(update={"title": name.strip(), "command": "The Rare disease page"})
        replace(made.model, card=made.model.card.model_copy(update={"about": about})).save(folder)
        if keep:
            with uploads.on_disk(shelf.files) as files:
                keep_files(shelf.manifest(files), folder)
    except (InputError, OSError) as error:
        text.problem(str(error), "It was not saved")
    else:
        text.paragraph(f"✓ Saved as {folder.name}. Choose it under Model on any page.")

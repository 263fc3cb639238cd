"""The open case: an upload, an example or a held-out case. It lives in one browser's session, and in memory."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from uqcore.cases.samples import SAMPLES_BY_KIND
from uqcore.locations import SHIPPED
from uqcore.records import AmbiguousInput, Case, InputError, Settings, Tracing
from uqcore.triage.calibration import calibrate
from uqcore.ui import form, frame, text, uploads
from uqcore.ui.models import Chosen

_UPLOAD, _HELD_OUT, _FORM = "Your upload", "A held-out case", "The form alone"
_LEADS = ("II", "I", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")


class NoCase(InputError):
    """Nothing is open yet, which is no fault."""


@dataclass(frozen=True)
class Opened:
    name: str
    case: Case
    table: pd.DataFrame
    """Its calibrated predictions."""
    identity: str
    """Changes when the case does, so that no widget keeps a choice made for another."""


@dataclass
class _Desk:
    """What this browser has open, whichever page it is on."""

    files: dict[str, bytes] = field(default_factory=dict)
    uploads: int = 0
    failed: bool = False
    source: dict[str, str] = field(default_factory=dict)
    """By model."""
    held: dict[str, int] = field(default_factory=dict)
    cells: dict[str, dict[str, str]] = field(default_factory=dict)
    """What is typed in each model's form. A new upload is a new patient, and empties it."""
    recording: str = ""
    settings: Settings = field(default_factory=Settings)
    latest: tuple[object, Opened] | None = None


def _desk() -> _Desk:
    return st.session_state.setdefault("desk", _Desk())


def current(chosen: Chosen) -> Opened:
    """The open case, read and predicted once. Raises InputError where it cannot be read."""
    desk, source = _desk(), _source(chosen)
    detail = (desk.uploads, desk.recording, desk.settings) if source == _UPLOAD else desk.held.get(chosen.name, 1)
    identity = (chosen.name, chosen.model.card.weights_sha256, source, detail, str(desk.cells.get(chosen.name)))
    if desk.latest is None or desk.latest[0] != (identity, chosen.rule):
        desk.failed = source == _UPLOAD
        name, case, raw = _held_out(chosen, desk) if source == _HELD_OUT else _from_files(chosen, desk, source)
        opened = Opened(name, case, calibrate(raw, chosen.model.policy), str(hash(identity)))
        desk.latest, desk.failed = ((identity, chosen.rule), opened), False
    return desk.latest[1]


def _sources(chosen: Chosen) -> list[str]:
    samples = [sample.title for sample in SAMPLES_BY_KIND.get(chosen.model.card.recipe.takes, ())]
    held = [_HELD_OUT] * bool(len(chosen.held.units))
    others = samples + [_FORM] * bool(chosen.model.card.recipe.columns) + held
    return [_UPLOAD] * bool(_desk().files or not others) + others


def _source(chosen: Chosen) -> str:
    return _desk().source.get(chosen.name) or _sources(chosen)[0]


def _from_files(chosen: Chosen, desk: _Desk, source: str) -> tuple[str, Case, pd.DataFrame]:
    model = chosen.model
    sample = next((each for each in SAMPLES_BY_KIND.get(model.card.recipe.takes, ()) if each.title == source), None)
    files = {sample.file: sample.content()} if sample else desk.files
    kind, cells = model.modality, desk.cells.get(chosen.name)
    name = sample.file if sample else desk.recording or next(iter(uploads.cases_among(kind, files)), "")
    settings = model.card.recipe.settings(*(() if sample else (desk.settings.rate, desk.settings.lead)))
    if source == _FORM:
        name, files, cells = "", {}, cells or {}
    if not name and not cells:
        raise NoCase(f"Give it {model.takes}." if source != _FORM else "Fill in what is known of the patient.")
    with st.spinner("Reading…"), uploads.on_disk(files) as folder:
        case = kind.read_parts(folder / name if name else None, cells if kind.fused or not name else None, settings)
        return name or "The form", case, model.predict(case)


def _held_out(chosen: Chosen, desk: _Desk) -> tuple[str, Case, pd.DataFrame]:
    table, card = chosen.model.heldout, chosen.model.card
    unit = chosen.held.units.iloc[min(desk.held.get(chosen.name, 1), len(chosen.held.units)) - 1]
    rows = table[np.logical_and.reduce([table[name] == unit[name] for name in ("split", "shift", "id", "unit")])]
    rows = rows.sort_values("start").drop(columns="label").assign(unit=0).reset_index(drop=True)
    truth = ", ".join(card.name_within(name) for name in card.policy.classes if unit[f"has_{name}"]) or "none of these"
    notes = (f"Its labels say: {truth}. A model keeps its predictions for held-out cases, and not their signal.",)
    edges = np.array([np.floor(rows["start"].min()), rows["end"].max()])
    return str(unit["id"]), Case({}, {}, rows, edges, notes), rows


def _receive(key: str) -> None:
    desk = _desk()
    files = uploads.contents(st.session_state[key])
    if not files:
        return
    # A header and its signal file may arrive one after the other.
    stems = {Path(name).stem for name in files}
    waiting = {
        name: content
        for name, content in desk.files.items()
        if desk.failed and Path(name).stem in stems and _is_half(name)
    }
    st.session_state["desk"] = _Desk(waiting | files, desk.uploads + 1, held=desk.held)


def _is_half(name: str) -> bool:
    return Path(name).suffix.lower() in (".hea", ".dat")


def controls(chosen: Chosen) -> None:
    """The uploader, and the choice of what to open."""
    desk, kind = _desk(), chosen.model.modality
    key = f"upload:{desk.uploads}"  # A new key empties the uploader, so that the next file replaces this one.
    if not frame.is_demo():
        st.file_uploader(
            f"Upload {chosen.model.takes}",
            accept_multiple_files=True,
            key=key,
            help=kind.formats,
            on_change=_receive,
            args=(key,),
        )

    sources = _sources(chosen)
    source = st.selectbox("Open", sources, key=f"source:{chosen.name}:{desk.uploads}", persist_state="session")
    desk.source[chosen.name] = source
    if source == _HELD_OUT:
        count = len(chosen.held.units)
        desk.held[chosen.name] = st.number_input(
            f"Number, of {count:,}", 1, count, key=f"held:{chosen.name}", persist_state="session"
        )
    elif (columns := chosen.model.card.recipe.columns) and (kind.fused or source == _FORM):
        desk.cells[chosen.name] = form.cells(columns, f"form:{chosen.name}:{max(desk.uploads, 1)}")
    if source == _UPLOAD and desk.files:
        names = uploads.cases_among(kind, desk.files)
        picked = (
            st.selectbox("Recording", names, key=f"recording:{chosen.name}:{desk.uploads}", persist_state="session")
            if names[1:]
            else names[0]
        )
        if picked != desk.recording:
            desk.recording, desk.settings = picked, Settings()
        _settle(chosen, desk)


def _settle(chosen: Chosen, desk: _Desk) -> None:
    """Controls for what the file leaves open: its rate, and its lead."""
    asked, shown = None, None
    choices: tuple[str, ...] = ()
    try:
        signal = current(chosen).case.parts.get("signal")
    except AmbiguousInput as question:
        asked, choices = question.setting, question.choices
    except InputError:
        pass
    else:
        if isinstance(signal, Tracing) and signal.channels:
            named = signal.channels[1:] or (signal.lead and desk.settings.lead is None)
            choices, shown = (signal.channels, signal.channel) if named else (_LEADS, signal.lead or _LEADS[0])

    def settle(name: str, key: str) -> None:
        desk.settings = Settings(**vars(desk.settings) | {name: st.session_state[key]})

    key = f"{desk.uploads}:{desk.recording}"
    if asked == "rate" or desk.settings.rate:
        st.number_input(
            "Sampling rate, Hz",
            1.0,
            value=desk.settings.rate,
            step=1.0,
            format="%g",
            key=f"rate:{key}",
            on_change=settle,
            args=("rate", f"rate:{key}"),
        )
    if choices[1:]:
        index = choices.index(shown) if shown in choices else None
        st.selectbox("Lead", choices, index, key=f"lead:{key}", on_change=settle, args=("lead", f"lead:{key}"))


def about_example(chosen: Chosen) -> None:
    # Only the link of a shipped card is offered: another card's could lead anywhere.
    if (address := chosen.model.card.about.examples) and chosen.model.folder == SHIPPED / "weights" / chosen.name:
        st.link_button("Download an example from its publisher ↗", address, type="tertiary")
    for sample in SAMPLES_BY_KIND.get(chosen.model.card.recipe.takes, ()):
        if sample.title == _source(chosen):
            text.small(sample.origin)
            st.download_button(
                "Download this example", sample.content, sample.file, "text/csv", on_click="ignore", type="tertiary"
            )


def name_of_failed() -> str:
    return _desk().recording or "The file"

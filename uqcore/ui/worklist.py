"""The day's list, in one browser's session: its files and their verdicts."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import streamlit as st

from uqcore import bundle
from uqcore.cases.modalities import MODALITIES
from uqcore.cases.samples import strips
from uqcore.cases.table import to_csv
from uqcore.clinic import worklist
from uqcore.clinic.log import Decision, Log
from uqcore.clinic.worklist import URGENCIES, USUAL_MODELS, Item
from uqcore.model import Model
from uqcore.records import AmbiguousInput, InputError
from uqcore.ui import clinic, models, text, uploads

MOST_FILES = 2000
_KINDS = {"ecg": "ECGs", "image": "Images", "audio": "Sounds", "video": "Videos"}
NONE_OF_THESE = "None of these"


@dataclass
class Day:
    files: dict[str, bytes] = field(default_factory=dict)
    """By the number of their upload, and their name."""
    items: dict[str, Item] = field(default_factory=dict)
    answers: dict[str, Decision] = field(default_factory=dict)
    """By the hashes of the file and of the weights."""
    settings: object = None
    uploads: int = 0
    open: str = ""
    moves: int = 0
    said: str = ""
    aside: set[str] = field(default_factory=set)
    """Unreadable files that the user has seen."""

    def answer_to(self, item: Item) -> Decision | None:
        """One that was given under another model's classes does not count."""
        return self.answers.get(item.sha256 + item.card.weights_sha256) if item.card else None

    def by_urgency(self) -> list[Item]:
        return worklist.by_urgency(list(self.items.values()))

    def is_done(self, item: Item) -> bool:
        return item.name in self.aside or self.answer_to(item) is not None


def day() -> Day:
    if "day" not in st.session_state:
        st.session_state["day"] = Day({f"0/{name}": content for name, content in strips().items()})
    return st.session_state["day"]


def _receive(key: str) -> None:
    today, files = day(), uploads.contents(st.session_state[key])
    if not today.uploads:  # The examples make way.
        today = st.session_state["day"] = Day()
    today.uploads += 1
    if len(today.files) + len(files) > MOST_FILES:
        today.said = f"⚠ Those files were not added: a list holds {MOST_FILES:,}. Export it, and start a new one."
        return
    # A WFDB header and its signal file may arrive one after the other.
    halves = {
        Path(name).stem: name for name, item in today.items.items() if item.error and name.endswith((".hea", ".dat"))
    }
    for name, content in files.items():
        other = halves.get(Path(name).stem, "") if name.endswith((".hea", ".dat")) else ""
        today.items.pop(other, None)
        place = other.partition("/")[0] or str(today.uploads)
        today.files[f"{place}/{name}"] = content
    with suppress(InputError):  # Saving says what is wrong with the log.
        today.answers |= Log.own().latest()


def controls(today: Day) -> tuple[dict[str, str], float | None]:
    """The name of the model for each kind, and a rate for ECGs that state none."""
    key = f"worklist:{today.uploads}"
    st.file_uploader("Add the day's files", accept_multiple_files=True, key=key, on_change=_receive, args=(key,))
    if not today.uploads:
        text.small("A list lasts as long as its browser tab. Add the same files again, and your saved answers return.")
    takes = {name: bundle.read_card(path).recipe.takes.partition("+")[0] for name, path in models.offered().items()}
    chosen = {}
    with st.expander("Models"):
        for kind, title in _KINDS.items():
            if names := [name for name in takes if takes[name] == kind]:
                first = names.index(USUAL_MODELS.get(kind, names[0]))
                chosen[kind] = st.selectbox(title, names, first, key=f"worklist:{kind}", persist_state="session")
        text.small("Each decides at its own default τ.")
    rate = None
    if st.session_state.get("worklist:rate") or any(
        isinstance(item.error, AmbiguousInput) for item in today.items.values()
    ):
        rate = st.number_input(
            "Sampling rate in Hz, for ECGs that state none",
            1.0,
            value=None,
            key="worklist:rate",
            persist_state="session",
        )
    return chosen, rate


class _Models(dict[str, tuple[str, Model]]):
    """Loads each when its first file comes."""

    def __init__(self, names: dict[str, str]) -> None:
        super().__init__()
        self.names = names

    def __contains__(self, kind: object) -> bool:
        return kind in self.names

    def __missing__(self, kind: str) -> tuple[str, Model]:
        return self.setdefault(kind, (self.names[kind], models.open_model(self.names[kind], models.Rule()).model))


def work(today: Day, names: dict[str, str], rate: float | None) -> None:
    """Assess what is waiting, and show the list as it grows. A click in between loses nothing."""
    if today.settings != (names, rate):
        today.settings, today.items = (names, rate), {}
    cases = uploads.cases_among(MODALITIES["ecg"], today.files)
    waiting, live, drawn, loaded = [name for name in cases if name not in today.items], st.empty(), 0.0, _Models(names)
    if not waiting:
        return
    batches = {name.partition("/")[0] for name in waiting}
    with uploads.on_disk(
        {name: data for name, data in today.files.items() if name.partition("/")[0] in batches}
    ) as folder:
        for name in waiting:
            today.items[name] = worklist.assess(folder / name, name, loaded, rate)
            if time.monotonic() - drawn > 0.7:
                with live.container():
                    text.bars([(f"{len(today.items):,} of {len(cases):,} assessed", len(today.items) / len(cases))])
                    text.table(
                        ["Urgency", "File", "Finding"],
                        _listed(today).head(12).drop(columns="Your answer").to_numpy().tolist(),
                    )
                drawn = time.monotonic()
    st.rerun()


def _exported(today: Day) -> pd.DataFrame:
    items = today.by_urgency()
    saved = [today.answer_to(item) for item in items]
    table = worklist.as_table(items)
    return table.assign(
        file=[item.name.partition("/")[2] for item in items],
        case_label=[each.case_label if each else "" for each in saved],
        answer=[(each.answer or NONE_OF_THESE) if each else "" for each in saved],
        note=[each.note if each else "" for each in saved],
    )


def _listed(today: Day) -> pd.DataFrame:
    table = _exported(today).assign(urgency=[URGENCIES[item.urgency] for item in today.by_urgency()])
    names = [
        item.card.name_of(own) if item.card and own in item.card.policy.classes else own
        for item, own in zip(today.by_urgency(), table["answer"], strict=True)
    ]
    return pd.DataFrame(
        {"Urgency": table["urgency"], "File": table["file"], "Your answer": names, "Finding": table["summary"]}
    )


def show_list(today: Day) -> Item | None:
    """The list, and the case that is open."""
    items = today.by_urgency()
    if not items:
        return None
    needed = [item for item in items if item.urgency < len(URGENCIES) - 1]
    unreadable, left = sum(not item.result for item in items), sum(not today.is_done(item) for item in needed)
    text.title(
        f"{len(items):,} case{'s' * (len(items) > 1)}: {left:,} still need{'s' * (left == 1)} you"
        + f", and {unreadable:,} could not be read" * bool(unreadable)
    )
    if not today.uploads:
        text.paragraph("These are examples, not your patients: strips of an ECG that the model was trained on.")
    names, key = [item.name for item in items], f"worklist:list:{today.moves}:{len(items)}"
    today.open = today.open if today.open in names else names[0]

    def opened() -> None:
        picked = st.session_state[key].selection
        today.open = next((names[row] for row in (*(cell[0] for cell in picked.cells), *picked.rows)), today.open)
        today.said = ""
        today.moves += 1

    st.dataframe(
        _listed(today),
        hide_index=True,
        height=min(28 * len(items) + 38, 206),
        row_height=28,
        key=key,
        on_select=opened,
        selection_mode=["single-row", "single-cell"],
        selection_default={"selection": {"rows": [names.index(today.open)]}},
    )
    for name in {item.model for item in items if item.result}:
        results = [item.result for item in today.items.values() if item.model == name and item.result]
        clinic.warn_of_drift(models.open_model(name, models.Rule()), [each.units for each in results])
    return today.items[today.open]


def export(today: Day) -> None:
    with st.container(horizontal=True):
        st.download_button(
            "Export to CSV", lambda: to_csv(_exported(today)), "worklist.csv", "text/csv", on_click="ignore"
        )
        if today.uploads:
            st.button("New list", on_click=st.session_state.update, kwargs={"day": Day(uploads=today.uploads + 1)})

"""The worklist's open case: look at it, confirm or correct it, and move on."""

import streamlit as st

from uqcore.clinic.log import LONGEST_LABEL, LONGEST_NOTE, Decision, Log
from uqcore.clinic.worklist import Item
from uqcore.records import InputError
from uqcore.ui import evidence, frame, models, text, verdict
from uqcore.ui.intake import Opened
from uqcore.ui.worklist import NONE_OF_THESE, Day


def _move_on(today: Day) -> None:
    """To the next case that has no answer, or else simply the next."""
    names = [item.name for item in today.by_urgency()]
    later = names[names.index(today.open) + 1 :] + names[: names.index(today.open) + 1]
    today.open = next((name for name in later if not today.is_done(today.items[name])), later[0])
    today.moves += 1


def show_case(today: Day, item: Item) -> None:
    shown = item.name.partition("/")[2]
    if not (item.result and item.card):
        text.problem(str(item.error), f"{shown} was not assessed")
        return
    chosen, result = models.open_model(item.model, models.Rule()), item.result
    opened = Opened(shown, result.case, result.segments, str(hash((item.name, item.sha256, item.model))))
    verdict.show(chosen, result, chosen.model.policy)
    text.small(
        f"{shown}.",
        *result.case.notes,
        "Drawn at random, so that accepted cases are checked too." * (item.urgency == 4),
    )
    segment = evidence.browse(chosen, opened, result)
    if st.toggle("Look closer", key="worklist:closer"):
        evidence.inspect(chosen, opened, result, segment)


def answer(today: Day, item: Item) -> None:
    """Confirm or correct the open case. The next opens only once the log has the decision."""
    if item.result and item.card:
        card, result, before = item.card, item.result, today.answer_to(item)
        key = f"answer:{hash(item.name)}:{item.model}"
        names = {each.id: each.name for each in card.about.classes} | {"": NONE_OF_THESE}
        first = (before.answer or "") if before else result.finding

        def save() -> None:
            label, chosen, note = (st.session_state[f"{key}:{part}"] for part in ("label", "class", "note"))
            try:
                if chosen is None:
                    raise InputError("Choose an answer first.")
                decision = Decision.on(
                    result,
                    card,
                    model=item.model,
                    file_sha256=item.sha256,
                    answer=chosen or None,
                    case_label=label,
                    review_chance=item.review_chance * bool(today.uploads),
                    note=note,
                    user=frame.user(),
                )
                today.said = f"✓ Saved as row {Log.own().add(decision)} of the log."
            except InputError as error:
                today.said = f"⚠ Not saved. {error}"
            else:
                today.answers[item.sha256 + card.weights_sha256] = decision
                _move_on(today)

        with st.container():
            index = None if first is None else list(names).index(first)
            st.selectbox("Your answer", list(names), index, names.__getitem__, key=f"{key}:class")
            st.text_input(
                "Case label",
                before.case_label if before else "",
                LONGEST_LABEL,
                f"{key}:label",
                help="Give one patient's cases one label.",
            )
            st.text_input("Note", before.note if before else "", LONGEST_NOTE, f"{key}:note")
            st.button("Save and open the next", type="primary", on_click=save)
    text.paragraph(today.said)
    with st.container(horizontal=True):
        if item.result:
            st.button("Skip", on_click=_move_on, args=(today,))
            label = st.session_state[f"{key}:label"]
            verdict.report_button(models.open_model(item.model, models.Rule()), item.result, label)
        else:
            st.button("Set aside and open the next", on_click=_set_aside, args=(today,))


def _set_aside(today: Day) -> None:
    today.aside.add(today.open)
    _move_on(today)

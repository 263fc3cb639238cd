"""What is this, and can I rely on it?"""

import streamlit as st

from uqcore.records import InputError
from uqcore.triage.assessment import conclude
from uqcore.ui import evidence, heldout, intake, models, second_opinion, text, threshold, verdict

controls, answer = st.columns([1, 3], gap="medium")
with controls:
    chosen = models.open_model(models.pick_name())
    intake.controls(chosen)
    policy = threshold.slider(chosen)
    if changes := threshold.changes(chosen):
        text.paragraph(f"⚠ {changes}, as set on the Referral page.")
    intake.about_example(chosen)

with answer:
    try:
        opened = intake.current(chosen)
    except intake.NoCase as hint:
        text.banner("case", "?", "No case is open", [str(hint)])
        st.stop()
    except InputError as error:
        text.problem(str(error), f"{intake.name_of_failed()} was not assessed")
        st.stop()
    result = conclude(opened.case, opened.table, chosen.model.card, policy)
    verdict.show(chosen, result, policy)
    text.small(f"{opened.name}.", *opened.case.notes)
    segment = evidence.browse(chosen, opened, result)

with controls:
    verdict.report_button(chosen, result, st.text_input("Case label, for the report", key=f"label:{opened.identity}"))

beside = st.container()
closer = st.container()
text.title(f"Among {'test' if chosen.test else 'validation'} cases")
heldout.figures(chosen, chosen.held, policy, result)
with st.expander("Details"):
    text.bullets([*result.reasons, threshold.bound(chosen)])
with beside:
    second_opinion.show(chosen, opened, result)
with closer:  # Drawn last, so that nothing waits for saliency.
    evidence.inspect(chosen, opened, result, segment)

"""Where should τ be?"""

import streamlit as st

from uqcore.records import InputError
from uqcore.triage.assessment import conclude
from uqcore.ui import brought, heldout, intake, models, text, threshold, verdict

controls, answer = st.columns([1, 3], gap="medium")
with controls:
    upload = brought.current()
    own = upload and st.toggle("Use the predictions I uploaded", True, key="referral:own", persist_state="session")
    if upload and own:
        chosen, slider = brought.as_model(upload), st.container()
    else:
        name, slider = models.pick_name(), st.container()
        threshold.rule_controls(name)
        chosen = models.open_model(name)
    with slider:
        policy = threshold.slider(chosen)
    splits = {"Test cases, which set nothing": "test", "Validation cases, which set τ": "val"}
    offered = [label for label, split in splits.items() if chosen.sources[split] or split == "val"]
    held = chosen.cases(splits[st.radio("Show", offered, key=f"split:{chosen.name}")], heldout.pick_source(chosen))
    text.small(threshold.bound(chosen))

with answer:
    result = None
    try:
        opened = None if own else intake.current(chosen)
    except intake.NoCase:
        pass
    except InputError:
        text.small("The open case could not be read. The Case page says why.")
    else:
        if opened:
            result = conclude(opened.case, opened.table, chosen.model.card, policy)
            verdict.brief(chosen, opened.name, result, policy)
    text.title(f"Of 100 {chosen.model.modality.unit}s at this threshold")
    heldout.per_hundred(chosen, held, policy)
    heldout.figures(chosen, held, policy, result)
    heldout.per_class(chosen, held, policy)

"""What was this trained on, and where does it fail?"""

import streamlit as st

from uqcore.ui import card, models

controls, answer = st.columns([1, 3], gap="medium")
with controls:
    chosen = models.open_model(models.pick_name(), models.Rule())
    card.provenance(chosen)
with answer:
    card.description(chosen)
    card.results(chosen)

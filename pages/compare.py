"""Which method is better calibrated?"""

import streamlit as st

from uqcore.records import InputError
from uqcore.ui import brought, compare, frame, text

controls, answer = st.columns([1, 3], gap="medium")
with controls:
    choices = st.container()
    if not frame.is_demo():
        brought.uploader()
    try:
        with choices:
            shown = compare.controls()
    except InputError as error:
        with answer:
            text.problem(str(error), "These predictions cannot be read")
        st.stop()
    if shown.source == brought.TITLE:
        st.page_link("pages/referral.py", label="Choose a bounded τ for them →")

with answer:
    view = st.segmented_control(
        "View",
        list(compare.VIEWS),
        default="Table",
        required=True,
        key="view",
        label_visibility="collapsed",
        bind="query-params",
    )
    compare.VIEWS[view](shown)

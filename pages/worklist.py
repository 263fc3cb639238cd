"""Which of today's cases need me first?"""

import streamlit as st

from uqcore.ui import clinic, review, worklist

controls, answer = st.columns([1, 3], gap="medium")
with controls:
    view = st.segmented_control(
        "View",
        ["Today", "Log", "Fit"],
        default="Today",
        required=True,
        label_visibility="collapsed",
        key="worklist:view",
    )

if view == "Log":
    with answer:
        clinic.show_log()
elif view == "Fit":
    with controls:
        chosen, cases = clinic.fit_controls()
    if cases is not None:
        with answer:
            clinic.show_fit(chosen, cases)
else:
    today = worklist.day()
    with controls:
        answering = st.container()
        names, rate = worklist.controls(today)
    with answer:
        worklist.work(today, names, rate)
        if item := worklist.show_list(today):
            with answering:
                review.answer(today, item)
            with controls:
                worklist.export(today)
            review.show_case(today, item)

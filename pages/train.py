"""Does it work on my data?"""

import streamlit as st

from uqcore.training.job import Job
from uqcore.ui import datasets, text, training

if jobs := Job.all():
    training.show_job(jobs[0])
    st.stop()

controls, answer = st.columns([1, 3], gap="medium")
with controls:
    dataset = datasets.choose("train", demo=True)
    rate = None
    if dataset and st.session_state.get("train:asks rate"):
        rate = st.number_input("Sampling rate, Hz", 1.0, value=None, key="train:rate")
with answer:
    if not dataset:
        text.banner(
            "", "?", "Choose your data", ["Pictures, videos, ECGs, lung sounds or a table, each with its class."]
        )
        st.stop()
    found = training.check(dataset, rate)
    training.show_check(found)
if found.asks_rate and not st.session_state.get("train:asks rate"):
    st.session_state["train:asks rate"] = True
    st.rerun()
if not found.fault and not found.leaks:
    with controls:
        training.controls(dataset, found, rate)

"""Can it learn this from five examples?"""

import streamlit as st

from uqcore.records import InputError
from uqcore.ui import examples, frame, rare, text

controls, answer = st.columns([1, 3], gap="medium")
with controls:
    key, shelf = examples.choose(not frame.is_demo())
    reading = rare.pick_reading(key, shelf)
with answer:
    learnt = st.container()
    text.title("The examples")
    examples.grid(key, shelf)
with controls:
    serious = rare.pick_serious(key, shelf)

with learnt:
    if shelf.table["label"].replace("", None).nunique() < 2:
        text.banner(
            "", "?", "Add examples of two classes or more", ["Five of each is a good start, and one is enough."]
        )
        st.stop()
    try:
        made = rare.learn(key, shelf, serious, reading)
    except InputError as error:
        text.problem(str(error), "No model could be made")
        st.stop()
    picture, case = st.columns(2, gap="medium")
    with case:
        text.title("Try a case")
        result = rare.try_case(key, shelf, made, reading)
        if result:
            rare.differential(made, result)
    with picture:
        text.title("What it has learnt")
        rare.prototypes(key, made, result)
        rare.checks(shelf, made)
if not frame.is_demo():
    with controls:
        rare.saving(shelf, made)

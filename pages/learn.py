"""What is evidential uncertainty?"""

import streamlit as st

from uqcore.ui import learn, text

controls, answer = st.columns([1, 3], gap="medium")
with controls:
    name = st.radio("Demonstration", list(learn.DEMONSTRATIONS), key="demo", bind="query-params")
    own = st.container()
    text.small("The page's address keeps these settings: copy it to share them.")
with answer:
    demonstration = learn.DEMONSTRATIONS[name]
    text.title(demonstration.title)
    text.bullets([f"Try: {demonstration.attempt}", f"Notice: {demonstration.notice}"])
    demonstration.show(own)

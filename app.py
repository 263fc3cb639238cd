"""The dashboard's navigation. Start it with `streamlit run app.py` or `uqcore app`."""

import streamlit as st

from uqcore.ui import frame


def main() -> None:
    pages = {"worklist": "Worklist", "referral": "Referral", "rare": "Rare disease", "compare": "Compare"}
    pages |= {"train": "Train", "learn": "Learn", "models": "Models"}
    closed = ("worklist", "train") if frame.is_demo() else ()
    others = [st.Page(f"pages/{name}.py", title=title) for name, title in pages.items() if name not in closed]
    frame.run(st.navigation([st.Page("pages/case.py", title="Case", default=True), *others], position="top"))


# With a plain script, a page opened by its own address on a cold server would run without this file.
app = st.App(main, routes=frame.routes())

"""What one browser has made, so that a slider move does not make it again."""

from collections.abc import Callable

import streamlit as st


def remembered[Made](name: str, identity: object, make: Callable[[], Made]) -> Made:
    """The last thing made under this name, unless it was made for another identity."""
    if name not in st.session_state or st.session_state[name][0] != identity:
        st.session_state[name] = identity, make()
    return st.session_state[name][1]

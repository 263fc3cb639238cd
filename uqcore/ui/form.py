"""A form for one patient's clinical columns."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from uqcore.records import Column


def cells(columns: Sequence[Column], key: str) -> dict[str, str]:
    """What is filled in. It is a grid, since that shows any name as plain text and takes a column pasted into it."""
    kept = st.session_state.setdefault(f"cells:{key}", {})
    if key not in st.session_state:  # The grid's own state does not outlive its page.
        st.session_state[f"start:{key}"] = [kept.get(column.name, "") for column in columns]
    grid = pd.DataFrame(
        {
            "Column": [column.name for column in columns],
            "Value": st.session_state[f"start:{key}"],
            "Takes": [" / ".join(column.categories) or "a number" for column in columns],
        }
    )
    height = min(36 * len(columns) + 38, 250)
    edited = st.data_editor(grid, key=key, hide_index=True, disabled=["Column", "Takes"], height=height)
    kept.clear()
    kept.update(
        {name: value for name, value in zip(edited["Column"], edited["Value"].fillna(""), strict=True) if value}
    )
    return dict(kept)

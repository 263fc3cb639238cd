"""Where the shipped files and the user's own are."""

import os
from pathlib import Path

lazy from platformdirs import user_data_path

_PACKAGE = Path(__file__).resolve().parent
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
"""Holds `app.py`, `pages/`, `weights/` and `.streamlit/`: inside an installed package, or the checkout."""


def home() -> Path:
    """The user's folder, whose `models/` holds saved bundles."""
    return Path(os.environ.get("UQCORE_HOME") or user_data_path("uqcore", appauthor=False))


def data_folder() -> Path:
    return Path(os.environ.get("UQCORE_DATA") or home() / "data")

"""What surrounds every page."""

import os
from importlib.resources import files
from pathlib import Path

import streamlit as st
from starlette.responses import FileResponse, RedirectResponse
from starlette.routing import Route

from uqcore.records import InputError
from uqcore.ui import text


def is_demo() -> bool:
    """Read-only: no uploads, training or log, so that it can be hosted for a class."""
    return bool(os.environ.get("UQCORE_DEMO"))


def user() -> str:
    """Who is signed in, or empty."""
    return str(st.user.get("email") or st.user.get("sub") or "") if st.user.get("is_logged_in") else ""


def _admit() -> None:
    """Beyond this machine, and wherever sign-in is set up, nobody who is signed out gets past this."""
    signs_in = st.secrets.load_if_toml_exists() and "auth" in st.secrets
    if is_demo() or (not signs_in and st.get_option("server.address") in ("127.0.0.1", "localhost", "::1")):
        return
    if not signs_in:
        text.problem("It listens to other machines. Set up sign-in, or start it with --demo.", "This server is closed")
        st.stop()
    if not user():
        st.button("Sign in", type="primary", on_click=st.login)
        st.stop()
    with st.container(horizontal=True, vertical_alignment="center"):
        text.small(f"Signed in as {user()}.")
        st.button("Sign out", type="tertiary", on_click=st.logout)


def routes() -> list[Route]:
    """Plotly's script from its Python package, so that the browser fetches nothing from outside; and /case."""
    script = str(files("plotly") / "package_data" / "plotly.min.js")
    return [
        Route("/plotly.min.js", lambda request: FileResponse(script, media_type="text/javascript")),
        Route("/case", lambda request: RedirectResponse("./")),
    ]


def run(page: st.Page) -> None:
    st.set_page_config(page_title=f"{page.title} · uqcore", layout="wide")
    st.html(Path(__file__).with_name("style.css"))
    text.small("uqcore is research and teaching software, not a medical device.")
    _admit()
    try:
        page.run()
    except InputError as error:
        text.problem(str(error))

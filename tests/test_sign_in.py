"""Serving beyond this machine, against an OpenID provider on its loopback."""

import sys

import pandas as pd
from playwright.sync_api import expect
from streamlit import config
from streamlit.testing.v1 import AppTest

from browser import chromium, downloaded, free_port, server, settle
from provider import provider


def test_a_server_that_listens_to_others_shows_nothing_without_sign_in(monkeypatch):
    get_option = config.get_option
    monkeypatch.setattr(
        "streamlit.get_option", lambda name: "0.0.0.0" if name == "server.address" else get_option(name)
    )
    script = "import streamlit as st\nfrom uqcore.ui import frame\n"
    script += "frame.run(st.navigation([st.Page(lambda: st.button('Inside'), title='A')]))"
    assert not AppTest.from_string(script, default_timeout=60).run().button
    monkeypatch.setenv("UQCORE_DEMO", "1")
    assert AppTest.from_string(script, default_timeout=60).run().button[0].label == "Inside"


def test_nobody_signed_out_reaches_a_page_and_the_log_names_the_user(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    port = free_port()
    with provider() as issuer, chromium() as browser:
        (tmp_path / ".streamlit").mkdir()
        (tmp_path / ".streamlit/secrets.toml").write_text(
            f"""[auth]
            redirect_uri = "http://127.0.0.1:{port}/oauth2callback"
            cookie_secret = "{"x" * 40}"
            client_id = "uqcore"
            client_secret = "secret"
            server_metadata_url = "{issuer}/.well-known/openid-configuration"
            """
        )
        with server([sys.executable, "-m", "uqcore", "app"], tmp_path, port=port) as address:
            page = browser.new_page()
            page.route(
                lambda url: not url.startswith(("http://127.0.0.1", "http://localhost")), lambda route: route.abort()
            )
            for path in ("", "worklist", "referral", "rare", "compare", "train", "learn", "models"):
                page.goto(f"{address}/{path}")
                expect(page.get_by_role("button", name="Sign in")).to_be_visible()
                settle(page)
                assert page.locator("input, .uq-banner, .uq-chart").count() == 0
            page.get_by_role("button", name="Sign in").click()
            expect(page.get_by_text("Signed in as dr@clinic.example")).to_be_visible()
            page.get_by_role("link", name="Worklist").click()
            page.get_by_role("button", name="Save and open the next").click()
            expect(page.get_by_text("Saved as row")).to_be_visible()
            page.get_by_text("Log", exact=True).click()
            expect(page.get_by_text("A correction adds a row")).to_be_visible()
            settle(page)
            assert list(pd.read_csv(downloaded(page, "Export to CSV"))["user"]) == ["dr@clinic.example"]

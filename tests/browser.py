"""A dashboard on a port of its own, and a Chromium to look at it with."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def server(command, folder, port_option="--port", port=None):
    """A cold server with no data folder, no saved models and no way out to the network."""
    port = port or free_port()
    with tempfile.TemporaryDirectory() as home, Path(home, "server.log").open("w+") as log:
        environment = {name: value for name, value in os.environ.items() if name != "UQCORE_DATA"}
        environment |= {"UQCORE_HOME": home, "HF_HUB_OFFLINE": "1", "STREAMLIT_SERVER_HEADLESS": "true"}
        process = subprocess.Popen(
            [*command, port_option, str(port)], cwd=folder, env=environment, stdout=log, stderr=log
        )
        try:
            for _ in range(1200):
                with socket.socket() as probe:
                    if process.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
            process.wait(30)
            log.seek(0)
            print(log.read())


@contextmanager
def chromium():
    """The one on PATH, or else Playwright's own."""
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=found, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@contextmanager
def visit(browser, address, **options):
    """A page that may reach its own server only, and must raise no error."""
    context = browser.new_context(**{"viewport": {"width": 1366, "height": 768}} | options)
    page, faults = context.new_page(), []
    origin = "/".join(address.split("/")[:3])

    def block(route):
        faults.append(route.request.url)
        route.abort()

    context.route(lambda url: url.startswith("http") and not url.startswith(origin), block)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.goto(address)
    yield page
    assert page.get_by_test_id("stException").count() == 0
    context.close()
    assert not faults


def choose(page, label, option):
    settle(page)
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button, exact=True).click()
    return download.value.path()


def settle(page):
    """Wait until the script has ended and every chart is drawn."""
    page.wait_for_function(
        """() => document.querySelector('[data-testid=stApp]')?.dataset.testScriptState === 'notRunning'
            && document.querySelector('.uq-small')
            && [...document.querySelectorAll('.uq-chart')].every(chart => chart.querySelector('.main-svg'))""",
        timeout=60_000,
    )

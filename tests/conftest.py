import os
import sys
from pathlib import Path

import pytest
import timm

import uqcore
from browser import chromium, server
from uqcore.cli import main


@pytest.fixture(autouse=True)
def empty_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("UQCORE_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def ecg():
    return uqcore.load("ecg")


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with server([sys.executable, "-m", "uqcore", "app"], tmp_path_factory.mktemp("elsewhere")) as started:
        yield started


@pytest.fixture
def offline_encoders(monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **settings: create(name, False, **settings))


@pytest.fixture
def data():
    if "UQCORE_DATA" not in os.environ:
        pytest.skip("needs UQCORE_DATA")
    return Path(os.environ["UQCORE_DATA"])


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `uqcore` with these arguments, and gives its exit status, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["uqcore", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (int(stop.value.code or 0), *capsys.readouterr())

    return run

"""The package as users install it, away from the checkout."""

import json
import shutil
import site
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from browser import chromium, server, settle, visit
from hearts import draw, rhythm, save

ROOT = Path(__file__).parents[1]


def run(*command, cwd=None):
    return subprocess.run(list(map(str, command)), cwd=cwd, check=True, text=True, stdout=subprocess.PIPE).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_commands_work_with_weights_pages_and_privacy_settings(tmp_path, source):
    copy = tmp_path / "source"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".venv", ".git", ".*_cache", "__pycache__", "dist"))
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, copy)
        target = next(tmp_path.glob("*.whl"))
    else:
        for words in ("init -q", "add -A", "-c user.name=test -c user.email=test@example.org commit -qm test"):
            run("git", *words.split(), cwd=copy)
        target = f"git+{copy.as_uri()}"
    # A new environment that borrows this one's dependencies, but not its link to the checkout.
    run(sys.executable, "-m", "venv", tmp_path / "env")
    python = tmp_path / "env" / Path(sys.executable).parent.name / Path(sys.executable).name
    run(python, "-m", "pip", "install", "-q", "--no-deps", target)
    packages = Path(run(python, "-c", "import site; print(site.getsitepackages()[-1])").strip())
    (packages / "borrowed.pth").write_text(site.getsitepackages()[-1])
    shutil.rmtree(copy, ignore_errors=True)
    uqcore = python.with_name("uqcore")

    assert all(
        json.loads(line)["folder"].startswith(str(packages.resolve()))
        for line in run(uqcore, "models", "--json").splitlines()
    )
    recording = save(tmp_path / "ecg.csv", draw(rhythm(early={8: "V"})))
    assert json.loads(run(uqcore, "predict", "ecg", recording, "--json", cwd=tmp_path))["finding"] == "V"
    # `visit` fails on any request for another host, which usage statistics would make.
    with (
        server([uqcore, "app"], tmp_path) as address,
        chromium() as browser,
        visit(browser, f"{address}/referral") as page,
    ):
        expect(page.locator(".uq-banner")).to_contain_text("ACCEPT")
        settle(page)
        sockets = [
            each for child in psutil.Process().children() for each in child.net_connections() if each.status == "LISTEN"
        ]
        assert {each.laddr.ip for each in sockets if each.laddr.port == urlsplit(address).port} == {"127.0.0.1"}

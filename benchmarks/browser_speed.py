"""From a key press or an upload to the last change on screen, in Chromium. `speed.py browser` runs it."""

import sys
import time
from pathlib import Path

import numpy as np

from uqcore.locations import data_folder

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browser import choose, chromium, server, settle

UPLOADS = {
    "ecg": ["mitdb/233.hea", "mitdb/233.dat"],
    "skin": ["as_saved/ham10000_ISIC_0024367.jpg"],
    "lung": ["as_saved/BP1_Asthma,I E W,P L L,70,M.wav"],
}
HOLTER = None
"""A 24-hour recording, once `speed.py ecg` has made one."""
# Notes when a key goes down, and the first frame after each change to a verdict, a number or a chart.
WATCH = """() => {
  addEventListener('keydown', () => { window.pressed = performance.now(); window.drawn = 0 }, true);
  new MutationObserver(changes => {
    const ours = node => (node.nodeType === 1 ? node : node.parentElement)?.closest('.uq-chart, [data-testid=stHtml]');
    if (changes.some(change => ours(change.target))) requestAnimationFrame(() => window.drawn = performance.now());
  }).observe(document.body, {subtree: true, childList: true, attributes: true});
}"""


def moves(page, name: str, keys=("ArrowLeft",) * 6 + ("ArrowRight",) * 6) -> None:
    times = []
    for key in keys:
        page.get_by_role("slider").first.press(key)
        page.wait_for_function("window.drawn && performance.now() - window.drawn > 400", polling=200)
        settle(page)
        times.append(page.evaluate("window.drawn - window.pressed"))
    print(f"slider, {name}: median {np.median(times):.0f} ms, slowest {max(times):.0f} ms")


def upload(page, model: str, paths: list[Path]) -> None:
    choose(page, "Model", model)
    page.wait_for_timeout(2500)
    settle(page)
    started = time.perf_counter()
    page.locator("input[type=file]").set_input_files(paths)
    page.get_by_text(f"{paths[0].name}.").wait_for(timeout=120_000)
    print(f"upload to verdict, {paths[0].name}: {time.perf_counter() - started:.2f} s")
    page.wait_for_timeout(1500)
    settle(page)
    moves(page, f"Case page, {paths[0].name}", ("ArrowLeft",) * 3 + ("ArrowRight",) * 3)


def worklist(page) -> None:
    data = data_folder()
    files = [*sorted(data.glob("ham10000/images/*"))[:100], *sorted(data.glob("sprsound/audio/*"))[:100]]
    started = time.perf_counter()
    page.locator("input[type=file]").set_input_files(files)
    page.get_by_text("assessed").or_(page.get_by_text("200 cases")).first.wait_for(timeout=120_000)
    first = time.perf_counter() - started
    page.get_by_text("200 cases").wait_for(timeout=240_000)
    print(f"worklist of 200: first result after {first:.1f} s, all after {time.perf_counter() - started:.1f} s")


def crowd(browser, address: str) -> None:
    """Ten browsers, on the server's own cores, all of which move their slider at the same moment."""
    pages, times = [browser.new_context().new_page() for _ in range(10)], []
    for page in pages:
        page.goto(f"{address}/referral")
        settle(page)
        page.evaluate(WATCH)
        page.get_by_role("slider").focus()
    for key in ("ArrowLeft",) * 6 + ("ArrowRight",) * 6:
        for page in pages:
            page.keyboard.press(key)
        time.sleep(2)  # Asking the pages sooner would take from their two cores.
        for page in pages:
            page.wait_for_function("window.drawn && performance.now() - window.drawn > 1000", polling=500)
        times += [page.evaluate("window.drawn - window.pressed") for page in pages]
    median, most = np.quantile(times, [0.5, 0.95])
    print(f"slider, ten browsers at once: median {median:.0f} ms, 95th percentile {most:.0f} ms")


def main() -> None:
    with chromium() as browser:
        started = time.perf_counter()
        with server([sys.executable, "-m", "uqcore", "app"], ".") as address:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(address)
            page.locator(".uq-banner").wait_for()
            print(f"cold server to the first verdict: {time.perf_counter() - started:.1f} s")
            settle(page)
            page.evaluate(WATCH)
            moves(page, "Case page, 30-second ECG")
            if HOLTER:
                upload(page, "ecg", [HOLTER])
            for model, files in UPLOADS.items():
                upload(page, model, [data_folder() / file for file in files])
            page.get_by_role("link", name="Referral").click()
            page.locator(".uq-tiles").wait_for()
            settle(page)
            moves(page, "Referral page")
            for lesson in ("Evidence", "Imbalance", "Noise", "Prototypes", "Melanomas"):
                page.goto(f"{address}/learn?demo={lesson}")
                page.get_by_role("slider").first.wait_for()
                settle(page)
                page.evaluate(WATCH)
                moves(page, f"Learn, {lesson}", ("ArrowRight",) * 2)
            page.goto(f"{address}/worklist")
            page.get_by_text("still need").wait_for()
            settle(page)
            worklist(page)
            assert not page.get_by_test_id("stException").count()
            page.close()
            crowd(browser, address)

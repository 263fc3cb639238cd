"""The dashboard in Chromium, with no data folder and no network."""

import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import wfdb
from playwright.sync_api import expect

import uqcore
from browser import choose, server, settle, visit
from drawn import RATE, breathing, lesion
from hearts import draw, rhythm, save

ROOT = Path(__file__).parents[1]
STREAMLIT = [sys.executable, "-m", "streamlit", "run", "app.py"]
FIGURES = "[...document.querySelectorAll('.uq-chart')].map(chart => chart.json)"
ECTOPIC = draw(rhythm(early={8: "V"}))


@pytest.fixture
def page(browser, address):
    with visit(browser, address) as opened:
        settle(opened)
        yield opened


def banner(page):
    return page.locator(".uq-banner")


def upload(page, *paths):
    page.locator("input[type=file]").set_input_files(paths)
    expect(page.locator(".uq-banner, .uq-small").filter(has_text=paths[0].stem).first).to_be_visible()
    settle(page)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("case", "example-30s.csv"),
        ("referral", "Of 100 strips"),
        ("models", "Where it fails"),
        ("worklist", "still need you"),
        ("rare", "What it has learnt"),
        ("compare", "bootstrap draws"),
        ("train", "Class balance"),
        ("learn", "Try:"),
    ],
)
def test_each_page_opens_from_its_own_address_on_a_cold_server(browser, path, words):
    with server(STREAMLIT, ROOT, "--server.port") as address, visit(browser, f"{address}/{path}") as page:
        expect(page.get_by_text(words).first).to_be_visible()
        settle(page)
        expect(page.get_by_text("not a medical device")).to_have_count(1)
        expect(page.get_by_role("link", name="Referral")).to_be_visible()
        expect(page.get_by_role("dialog")).to_have_count(0)


def test_the_first_visit_shows_a_verdict_the_uploader_and_the_slider_without_scrolling(page):
    for part in (
        banner(page),
        page.get_by_test_id("stFileUploader"),
        page.get_by_test_id("stSlider"),
        page.locator(".uq-chart").first,
    ):
        expect(part).to_be_in_viewport(ratio=1)
    expect(page.get_by_text("a patient that the shipped model was trained on")).to_be_visible()


def test_the_slider_moves_the_verdict_and_the_figures_and_all_survives_a_change_of_page(page, ecg, tmp_path):
    path = save(tmp_path / "holter.csv", ECTOPIC)
    upload(page, path)
    expect(banner(page)).to_contain_text("ACCEPT Ventricular ectopic beats found")
    expect(page.locator(".uq-bars")).to_contain_text(f"{ecg.assess(path).probabilities['V']:.1%}")
    before = page.evaluate(FIGURES)

    page.get_by_role("slider").press("Home")
    expect(banner(page)).to_contain_text("REFER")
    # Every figure but the saliency, the simplex and the other model's, which this threshold does not bear on.
    page.wait_for_function(
        f"before => {FIGURES}.filter((json, index) => json !== before[index]).length === 5", arg=before
    )

    page.get_by_role("link", name="Referral").click()
    expect(banner(page)).to_contain_text("The open case, holter.csv")
    expect(banner(page)).to_contain_text("REFER")
    expect(page.locator(".uq-tiles b").first).to_have_text("0.0")
    page.get_by_role("slider").press("End")
    expect(page.get_by_text("no bound shown")).to_be_visible()
    page.get_by_role("link", name="Case").click()
    expect(page.get_by_text("holter.csv. Lead II")).to_be_visible()
    expect(page.get_by_text("no bound shown")).to_be_visible()
    page.get_by_role("button", name="Reset").click()
    expect(page.get_by_text("The default.", exact=True)).to_be_visible()


def test_a_figure_that_was_moved_in_place_is_drawn_as_a_new_one_would_be(page):
    outlines = "[...document.querySelectorAll('.uq-chart .scatterlayer path')].map(path => path.getAttribute('d'))"
    page.get_by_role("link", name="Referral").click()
    expect(page.get_by_text("Of 100 strips")).to_be_visible()
    settle(page)
    page.wait_for_timeout(1000)
    before = page.evaluate(outlines)
    page.get_by_role("slider").press("End")
    expect(page.get_by_text("no bound shown")).to_be_visible()
    settle(page)
    page.wait_for_timeout(1000)
    moved = page.evaluate(outlines)
    for link, words in (("Models", "Where it fails"), ("Referral", "no bound shown")):
        page.get_by_role("link", name=link).click()
        expect(page.get_by_text(words)).to_be_visible()
        settle(page)
    page.wait_for_function(f"moved => JSON.stringify({outlines}) === JSON.stringify(moved)", arg=moved)
    assert moved != before


def test_a_click_on_a_beat_zooms_in_on_it(page, tmp_path):
    upload(page, save(tmp_path / "holter.csv", ECTOPIC))
    expect(page.get_by_text("The beat at 0:06, which decides")).to_be_visible()
    page.locator(".uq-chart").first.locator(".point").nth(30).click(force=True)
    expect(page.get_by_text("The beat at 0:24")).to_be_visible()


def test_a_missing_rate_is_asked_for_and_an_unnamed_lead_can_be_named(page, tmp_path):
    upload(page, save(tmp_path / "bare.txt", ECTOPIC, rate=None, name=""))
    expect(banner(page)).to_contain_text("bare.txt was not assessed")
    page.get_by_label("Sampling rate, Hz").fill("360")
    page.keyboard.press("Enter")
    expect(banner(page)).to_contain_text("ACCEPT")
    choose(page, "Lead", "I")
    expect(banner(page)).to_contain_text("This is lead I")

    upload(page, save(tmp_path / "next.txt", ECTOPIC, rate=None, name=""))
    expect(banner(page)).to_contain_text("next.txt was not assessed")


def test_a_wfdb_record_may_arrive_one_file_at_a_time(page, tmp_path):
    wfdb.wrsamp(
        "rec",
        360,
        ["mV"] * 2,
        ["V5", "MLII"],
        np.column_stack([ECTOPIC] * 2),
        fmt=["16"] * 2,
        write_dir=str(tmp_path),
    )
    upload(page, tmp_path / "rec.hea")
    expect(banner(page)).to_contain_text("rec.dat is missing")
    page.locator("input[type=file]").set_input_files(tmp_path / "rec.dat")
    expect(page.get_by_text("Lead II, at 360 Hz. Left out: V5.")).to_be_visible()


def test_a_files_name_stays_text_and_another_browser_sees_nothing_of_it(browser, address, page, tmp_path):
    upload(page, save(tmp_path / "<img src=x> **bold**.csv", np.zeros(5000)))
    expect(banner(page)).to_contain_text("REJECT")
    expect(page.locator(".uq-bars")).to_have_count(0)
    with visit(browser, address) as other:
        expect(other.get_by_text("example-30s.csv")).to_be_visible()
        assert "bold" not in other.content()


@pytest.mark.parametrize(
    ("model", "file", "write", "shown"),
    [
        ("skin", "mole.png", lambda path: lesion().save(path), "text=dermoscopy only"),
        ("lung", "left-base.wav", lambda path: soundfile.write(path, breathing(wheeze=1), RATE), "audio"),
    ],
    ids=["skin", "lung"],
)
def test_a_picture_and_a_sound_get_the_apis_verdict_and_a_map_of_the_uncertainty(
    page, tmp_path, model, file, write, shown
):
    write(tmp_path / file)
    choose(page, "Model", model)
    expect(page.get_by_text("Its labels say")).to_be_visible()
    settle(page)
    upload(page, tmp_path / file)
    expect(banner(page)).to_contain_text(uqcore.load(model).assess(tmp_path / file).verdict.upper())
    expect(page.locator(shown)).to_be_visible()
    choose(page, "Saliency for", "Why unsure?")
    expect(page.get_by_text("bears most on the uncertainty")).to_be_visible()
    expect(page.get_by_role("img", name="The saliency map").locator("image")).to_have_count(1)
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_text("at the default threshold")).to_be_visible()


def test_the_other_model_held_out_cases_and_the_papers_rule(page):
    choose(page, "Model", "ecg-beat")
    expect(page.get_by_text("4 beats of 140 samples")).to_be_visible()
    choose(page, "Open", "A held-out case")
    expect(page.get_by_text("Its labels say: normal")).to_be_visible()
    page.get_by_role("link", name="Referral").click()
    expect(page.get_by_text("Of 100 beats")).to_be_visible()
    page.get_by_text("The papers' own rule").click()
    expect(page.get_by_text("Using the papers' rule")).to_be_visible()
    expect(page.locator(".uq-chart")).to_have_count(2)
    page.get_by_text("My own prevalence").click()
    expect(page.get_by_text("your prevalence")).to_be_visible()
    page.get_by_role("link", name="Case").click()
    expect(page.get_by_text("Its labels say: normal")).to_be_visible()
    page.get_by_role("link", name="Referral").click()
    expect(page.get_by_text("Using the papers' rule, your prevalence")).to_be_visible()

"""The Worklist, Rare disease, Compare, Train and Learn pages in Chromium, with no data folder and no network."""

import sys

import pandas as pd
import soundfile
import wfdb
from playwright.sync_api import expect

from browser import choose, downloaded, server, settle, visit
from drawn import RATE, breathing, lesion
from hearts import draw, rhythm, save

APP = [sys.executable, "-m", "uqcore", "app"]


def fill(page, label, words):
    page.get_by_role("textbox", name=label).fill(words)
    page.get_by_role("textbox", name=label).press("Tab")


def test_two_hundred_mixed_files_go_from_upload_to_export_with_none_lost(browser, address, tmp_path):
    for number in range(64):
        save(tmp_path / f"e{number}.csv", draw(rhythm(12, 0.7 + number / 400, {5: "V"} if number % 8 == 0 else {}), 12))
    for number in range(63):
        lesion(number, (120, 90)).save(tmp_path / f"p{number}.jpg")
        soundfile.write(tmp_path / f"s{number}.wav", breathing(number, 5), RATE)
    for number, source in enumerate(["p0.jpg", "s0.wav"] * 5):
        (tmp_path / f"=broken {number}, é{source[2:]}").write_bytes((tmp_path / source).read_bytes()[: 60 * number])
    with visit(browser, f"{address}/worklist") as page:
        settle(page)
        page.locator("input[type=file]").set_input_files(sorted(tmp_path.iterdir()))
        expect(page.get_by_text("200 cases:")).to_contain_text("10 could not be read", timeout=240_000)
        settle(page)
        fill(page, "Case label", "<b>Ünal</b> **7**")
        page.get_by_role("button", name="Save and open the next").click()
        expect(page.get_by_text("Saved as row")).to_be_visible()
        settle(page)
        table = pd.read_csv(downloaded(page, "Export to CSV"))
        assert downloaded(page, "Report, as PDF").read_bytes().startswith(b"%PDF")
    assert {name.lstrip("'") for name in table["file"]} == {path.name for path in tmp_path.iterdir()} and len(
        table
    ) == 200
    assert list(table.loc[0, ["urgency", "answer", "case_label"]]) == [
        "Serious finding",
        table["finding"][0],
        "<b>Ünal</b> **7**",
    ]
    assert set(table["file"][table["verdict"] == "unreadable"].str[:8]) == {"'=broken"}


def test_a_record_whose_two_files_arrive_apart_is_one_case(browser, address, tmp_path):
    wfdb.wrsamp("bed", 360, ["mV"], ["II"], draw(rhythm())[:, None], fmt=["16"], write_dir=str(tmp_path))
    with visit(browser, f"{address}/worklist") as page:
        settle(page)
        page.locator("input[type=file]").set_input_files(tmp_path / "bed.hea")
        expect(page.get_by_text("1 could not be read")).to_be_visible()
        settle(page)
        page.locator("input[type=file]").set_input_files(tmp_path / "bed.dat")
        expect(page.get_by_text("1 could not be read")).to_be_hidden()
        settle(page)
        table = pd.read_csv(downloaded(page, "Export to CSV"))
    assert list(table["file"]) == ["bed.hea"] and table["verdict"][0] != "unreadable"


def test_two_browsers_save_at_once_and_both_reach_the_log(browser, address):
    with visit(browser, f"{address}/worklist") as first, visit(browser, f"{address}/worklist") as second:
        for page, label in ((first, "bed one"), (second, "bed two")):
            fill(page, "Case label", label)
            settle(page)
        for page in (first, second):
            page.get_by_role("button", name="Save and open the next").click(no_wait_after=True)
        for page in (first, second):
            expect(page.get_by_text("Saved as row")).to_be_visible()
        first.get_by_text("Log", exact=True).click()
        expect(first.get_by_text("A correction adds a row")).to_be_visible()
        settle(first)
        assert {"bed one", "bed two"} <= set(pd.read_csv(downloaded(first, "Export to CSV"))["case_label"])
        first.get_by_text("Fit", exact=True).click()
        expect(first.get_by_text("Not enough cases yet")).to_be_visible()


def test_own_examples_become_a_model_that_the_other_pages_use(browser, address, tmp_path):
    with visit(browser, f"{address}/rare") as page:
        expect(page.get_by_text("Nearest examples")).to_be_visible()
        choose(page, "Examples", "Demo: ECG beats")
        expect(page.get_by_text("model-labelled")).to_be_visible()
        settle(page)
        choose(page, "Examples", "My own examples")
        choose(page, "They are", "Lung sounds")
        for ill, name in enumerate(("quiet", "<i>whistling</i>")):
            for seed in range(4):
                soundfile.write(tmp_path / f"{ill}{seed}.wav", breathing(seed, wheeze=ill), RATE)
            settle(page)
            fill(page, "Name a class", name)
            expect(page.locator("input[type=file]").first).to_be_enabled()
            settle(page)
            page.locator("input[type=file]").first.set_input_files([tmp_path / f"{ill}{seed}.wav" for seed in range(3)])
            expect(page.get_by_role("textbox", name="Name a class")).to_have_value("")
        expect(page.get_by_text("6 of 6 examples")).to_be_visible()
        page.locator("input[type=file]").last.set_input_files(tmp_path / "13.wav")
        expect(page.locator(".uq-banner")).to_contain_text("<i>whistling</i> suspected")
        fill(page, "Save it as", "../my sounds")
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.get_by_text("Saved as my-sounds")).to_be_visible()
        page.get_by_role("link", name="Case").click()
        choose(page, "Model", "my-sounds")
        expect(page.get_by_text("Upload a stethoscope recording")).to_be_visible()
        settle(page)
        page.locator("input[type=file]").set_input_files(tmp_path / "03.wav")
        expect(page.get_by_text("Nearest examples")).to_contain_text("quiet")
        for link, words in (("Referral", "Of 100 clips"), ("Models", "3 examples a class")):
            page.get_by_role("link", name=link).click()
            expect(page.get_by_text(words).first).to_be_visible()
            settle(page)


def test_the_case_page_shows_both_papers_models(browser, address):
    with visit(browser, address) as page:
        expect(page.locator(".uq-opinion")).to_contain_text(["Xia et al.", "Frenken"])
        choose(page, "Model", "ecg-fewshot")
        expect(page.get_by_text("its belief is one point")).to_be_visible()
        settle(page)


def test_own_predictions_get_every_view_and_a_bounded_tau(browser, address, tmp_path):
    with visit(browser, f"{address}/compare") as page:
        settle(page)
        (tmp_path / "mine.csv").write_bytes(downloaded(page, "Download a template").read_bytes())
        page.locator("input[type=file]").set_input_files(tmp_path / "mine.csv")
        expect(page.get_by_text("mine.csv. Intervals")).to_be_visible()
        settle(page)
        ece = pd.read_csv(downloaded(page, "CSV")).query("metric == 'ece'").set_index("method")["value"]
        assert ece["made-up, overconfident"] > ece["made-up, calibrated"]
        for view in ("Differences", "The papers", "Reliability", "Coverage", "Entropy", "By class", "Subgroups"):
            page.get_by_text(view, exact=True).click()
            page.wait_for_timeout(300)
            settle(page)
            assert page.get_by_test_id("stException").count() == 0
        assert b"<svg" in downloaded(page, "SVG").read_bytes()
        page.get_by_role("link", name="Choose a bounded").click()
        expect(page.get_by_text("at most 5% of accepted cases are wrong")).to_contain_text("shown on 600")
        settle(page)


def test_training_survives_a_reload_and_ends_in_a_model(browser, address):
    with visit(browser, f"{address}/train") as page:
        fill(page, "Name the model", "biopsies")
        settle(page)
        page.get_by_role("button", name="Train", exact=True).click()
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()
        page.reload()
        expect(page.get_by_text("biopsies is ready")).to_be_visible(timeout=180_000)
        expect(page.get_by_text("macro recall")).to_be_visible()
        page.get_by_role("link", name="Case").click()
        choose(page, "Model", "biopsies")
        expect(page.get_by_text("No case is open")).to_be_visible()
        choose(page, "Open", "A held-out case")
        expect(page.get_by_text("Its labels say")).to_be_visible()
        settle(page)


def test_an_uploaded_manifest_reaches_no_file_of_the_server(browser, tmp_path):
    save(tmp_path / "private.csv", draw(rhythm()))
    with server(APP, tmp_path) as address, visit(browser, f"{address}/train") as page:
        choose(page, "Data", "Upload a table")
        for row, path in enumerate([tmp_path / "private.csv", "../absent.csv", "a\\..\\..\\absent.csv"], 2):
            (tmp_path / f"{row}.csv").write_text("file,label\n" + "fine.csv,a\n" * (row - 2) + f"{path},b\n")
            settle(page)
            page.locator("input[type=file]").set_input_files(tmp_path / f"{row}.csv")
            expect(page.get_by_text(f"Row {row}: its file is outside the upload")).to_be_visible()
            assert page.get_by_role("button", name="Train", exact=True).count() == 0


def test_a_link_restores_a_lesson_and_a_demo_takes_nothing_in(browser, tmp_path):
    with server([*APP, "--demo"], tmp_path) as address, visit(browser, f"{address}/learn") as page:
        page.get_by_role("button", name="Conflicting").click()
        expect(page.locator(".uq-bars")).to_contain_text("49.5%")
        settle(page)
        page.goto(page.url)
        expect(page.locator(".uq-bars")).to_contain_text("49.5%")
        for query, words in (
            ("Imbalance&rarer=5", "Rare found"),
            ("Noise&noise=10", "REJECT"),
            ("Prototypes", "Filled:"),
            ("Melanomas", "of those are right"),
        ):
            page.goto(f"{address}/learn?demo={query}")
            expect(page.get_by_text(words).first).to_be_visible()
            settle(page)
        for path in ("", "rare", "compare", "worklist", "train"):
            page.goto(f"{address}/{path}")
            settle(page)
            assert page.locator("input[type=file]").count() == page.get_by_role("button", name="Save").count() == 0
            assert page.get_by_role("button", name="Train").count() == page.get_by_test_id("stException").count() == 0

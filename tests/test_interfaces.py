"""The files that users bring get the right result, and the same one from the API, the command and the browser."""

import json

import pytest
from playwright.sync_api import expect

import brought
import uqcore
from browser import choose, settle, visit
from uqcore.triage import wording

AS_SAVED = {"ecg": ("*.hea", "*.edf"), "skin": ("*.jpg", "*.png"), "lung": ("*.wav", "*.ogg")}


@pytest.fixture
def everywhere(browser, address, command):
    """The API's result or error for each file, once the other two are seen to agree."""

    def assess(name, paths):
        model = uqcore.load(name)
        results = [next(model.assess_all([path]))[1] for path in paths]
        printed = map(json.loads, command("predict", name, *paths, "--json")[1].splitlines())
        with visit(browser, address) as page:
            settle(page)
            choose(page, "Model", name)
            expect(page.get_by_text(f"Upload {model.takes}")).to_be_visible()
            for path, result, line in zip(paths, results, printed, strict=True):
                settle(page)
                page.locator("input[type=file]").set_input_files(
                    [path, path.with_suffix(".dat")] if path.suffix == ".hea" else path
                )
                expect(page.locator(".uq-banner, .uq-small").filter(has_text=path.name).first).to_be_visible()
                banner = page.locator(".uq-banner").first
                if isinstance(result, uqcore.InputError):
                    assert line["error"] == str(result) and "\n" not in line["error"]
                    expect(banner).to_contain_text(str(result))
                else:
                    assert (line["verdict"], line["finding"]) == (result.verdict, result.finding)
                    expect(banner).to_contain_text(result.verdict.upper())
                    expect(banner).to_contain_text(wording.headline(result, model.card))
        return results

    return assess


@pytest.mark.parametrize("name", AS_SAVED)
def test_each_way_of_saving_a_case(everywhere, tmp_path, name):
    files = getattr(brought, name)(tmp_path)
    for file, (content, _) in files.items():
        (tmp_path / file).write_bytes(content)
    results = everywhere(name, [tmp_path / file for file in files])
    clean = results[0]
    assert clean.verdict != "reject"

    def outcome(result, expected):
        if isinstance(result, uqcore.InputError):
            return expected if expected in str(result) else str(result)
        return brought.TWIN if expected == brought.TWIN and result.finding == clean.finding else result.verdict

    expected = {file: wanted for file, (_, wanted) in files.items()}
    assert {file: outcome(result, expected[file]) for file, result in zip(files, results, strict=True)} == expected


@pytest.mark.parametrize("name", AS_SAVED)
def test_real_files_as_their_devices_saved_them(everywhere, data, name):
    paths = [path for pattern in AS_SAVED[name] for path in sorted((data / "as_saved").glob(pattern))]
    assert paths and not [each for each in everywhere(name, paths) if isinstance(each, uqcore.InputError)]

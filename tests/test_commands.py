import json
import subprocess
import sys

import pandas as pd
import pytest

from drawn import lesion
from hearts import draw, rhythm, save
from uqcore.cases.samples import SAMPLES_BY_KIND

BEATS = rhythm(early={8: "V"})


def test_predict_names_each_bad_file_in_one_line_and_goes_on(command, ecg, tmp_path):
    good = save(tmp_path / "é, b.csv", draw(BEATS))
    save(tmp_path / "no rate.txt", draw(BEATS), rate=None, name="")
    (tmp_path / "empty.csv").touch()
    (tmp_path / "scan.pdf").write_bytes(b"%PDF-1.7 ...")
    (tmp_path / ".DS_Store").write_bytes(b"litter")

    status, out, err = command("predict", "ecg", tmp_path, tmp_path / "gone.edf", "--json")
    empty, no_rate, scan, read, gone = map(json.loads, out.splitlines())
    assert (status, err) == (1, "")
    assert (
        "empty" in empty["error"]
        and "--rate" in no_rate["error"]
        and "Export" in scan["error"]
        and "no such" in gone["error"]
    )
    assert (read["file"], read["verdict"], read["finding"]) == (str(good), "accept", "V")
    assert read["probabilities"] == ecg.assess(good).probabilities and "V" in read["cannot_rule_out"]
    assert [beat["finding"] for beat in read["segments"]] == [kind for _, kind in BEATS]

    status, out, err = command("predict", "ecg", tmp_path, "--rate", 360, "--tau", 0)
    assert (status, len(err.splitlines()), out.count("REFER. Ventricular ectopic beats suspected")) == (1, 2, 2)


def test_predict_gives_each_row_of_beats_its_own_verdict(command, tmp_path):
    (tmp_path / "beats.csv").write_bytes(SAMPLES_BY_KIND["beats"][0].content())
    status, out, _ = command("predict", "ecg-beat", tmp_path / "beats.csv", "--json")
    normal, r_on_t, _, sine = ((row["verdict"], row["finding"]) for row in json.loads(out)["segments"])
    assert (status, normal, r_on_t, sine) == (0, ("accept", "normal"), ("accept", "r_on_t"), ("reject", None))


def test_the_wrong_kind_of_ecg_points_to_the_other_model(command, tmp_path):
    (tmp_path / "beats.csv").write_bytes(SAMPLES_BY_KIND["beats"][0].content())
    assert "ecg-beat" in command("predict", "ecg", tmp_path / "beats.csv")[2]
    assert "'ecg'" in command("predict", "ecg-beat", save(tmp_path / "long.csv", draw(BEATS)))[2]


def test_evaluate_writes_a_table_that_score_reads_and_a_missed_beat_counts(command, tmp_path):
    (tmp_path / "sub").mkdir()
    save(tmp_path / "sub" / "=1.csv", draw(BEATS))
    (tmp_path / "broken.csv").write_text("nothing")
    rows = [
        f"sub\\=1.csv;{kind};test;{time - 0.1:.2f};{time + 0.1:.2f}".replace(".", ",").replace(",csv", ".csv")
        for time, kind in [*BEATS, (2.5, "V")]
    ]
    (tmp_path / "m.csv").write_text(
        "\n".join(["File;Label;Split;Start;End", *rows, "broken.csv;N;test;;", "broken.csv;V;train;;"])
    )

    status, _, err = command("evaluate", "ecg", tmp_path / "m.csv", "--split", "test", "--out", tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    assert status == 1 and f"Row {len(rows) + 2}, broken.csv" in err and len(table) == len(rows)
    columns = "id start label group split shift method seed score finding verdict novelty quality p_V alpha_V u_vacuity"
    assert set(columns.split()) <= set(table)
    metrics = json.loads(command("score", tmp_path / "out.csv", "--serious", "S,V,F", "--json")[1])[
        "class-balanced-edl"
    ]
    assert (metrics["recall_N"], metrics["recall_V"], metrics["precision_V"]) == (1, 0.5, 1)


def test_a_row_past_the_end_of_its_recording_is_named(command, tmp_path):
    save(tmp_path / "a.csv", draw(BEATS))
    (tmp_path / "m.csv").write_text("file,label,start,end\na.csv,N,0,5\na.csv,V,2400,2500\n")
    status, _, err = command("evaluate", "ecg", tmp_path / "m.csv", "--out", tmp_path / "out.csv")
    assert status == 1 and "Row 3, a.csv: 'start' lies past the end" in err


def test_evaluate_never_writes_over_its_manifest_or_a_recording(command, tmp_path):
    recording, manifest = save(tmp_path / "a.csv", draw(BEATS)), tmp_path / "m.csv"
    manifest.write_text("file,label\na.csv,N\n")
    for out in (manifest, recording):
        before = out.read_bytes()
        assert command("evaluate", "ecg", manifest, "--out", out)[0] == 1 and out.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["predict", "ekg", "a.csv"], "no model 'ekg'"),
        (["score", "gone.csv"], "no such file"),
        (["train", "gone.csv", "--out", "m"], "neither a manifest nor a recipe"),
        (["train", "ecg", "--out", "m", "--data", "nowhere"], "missing"),
    ],
)
def test_an_error_is_one_line(command, monkeypatch, tmp_path, arguments, cause):
    monkeypatch.chdir(tmp_path)
    status, out, err = command(*arguments)
    assert (status, out, len(err.splitlines())) == (1, "", 1) and cause in err


def test_models_lists_the_shipped_ones(command):
    cards = {card["name"]: card for card in map(json.loads, command("models", "--json")[1].splitlines())}
    assert cards["ecg"]["policy"]["serious"] == ["S", "V", "F"]
    assert cards["ecg-beat"]["policy"]["classes"] == ["normal", "r_on_t", "pvc", "supraventricular", "unclassified"]


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("uqcore.cli.commands", {"torch", "pandas"}),
        ("uqcore.triage.report", {"torch"}),
        ("uqcore.training.run", {"streamlit", "librosa", "captum", "wfdb", "sleepecg", "soxr", "soundfile"}),
    ],
)
def test_heavy_packages_are_imported_only_when_needed(module, absent):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True)
    assert not absent & set(loaded.split())


def test_a_good_picture_leaves_nothing_on_stderr_to_the_very_end(tmp_path):
    lesion().save(tmp_path / "a.png")
    done = subprocess.run([sys.executable, "-m", "uqcore", "predict", "skin", tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "") and "a.png" in done.stdout

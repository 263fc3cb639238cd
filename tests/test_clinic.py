"""The decision log, the worklist, fitting to a clinic, and the report."""

import contextlib
import io
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
from pypdf import PdfReader

import uqcore
from drawn import RATE, breathing, lesion
from hearts import draw, rhythm, save
from uqcore import InputError, lessons
from uqcore.clinic import fitting, worklist
from uqcore.clinic.drift import drift
from uqcore.clinic.log import Decision, Log, outputs_of
from uqcore.clinic.report import report
from uqcore.metrics.measures import measure

PLAIN = Decision("case", "0" * 64, "ecg", "v", "w", 0.3, "refer", "N", 1.0, "V", "", "", "{}")


@pytest.fixture(scope="module")
def skin():
    return uqcore.load("skin")


def test_a_correction_adds_a_row_and_erasing_a_case_leaves_no_trace(ecg, tmp_path, command):
    result, log = ecg.assess(save(tmp_path / "Jo Smith.csv", draw(rhythm()))), Log.own()
    about = {"model": "ecg", "file_sha256": "a" * 64, "review_chance": 0.2, "case_label": "bed 'seven'; --"}
    rows = [log.add(Decision.on(result, ecg.card, **about, answer=answer, note="=SUM(1)")) for answer in ("N", "V")]
    log.add(PLAIN)
    assert list(log.table()["answer"]) == ["N", "V", "V"] and b"Smith" not in log.path.read_bytes()
    np.testing.assert_allclose(outputs_of(log.table().iloc[0])["alpha_N"], result.segments["alpha_N"])
    assert set(fitting.confirmed(ecg, log)[["label", "weight"]].itertuples(index=False)) == {("V", 5)}
    assert command("log", "export", "--out", tmp_path / "log.csv")[0] == 0
    assert list(pd.read_csv(tmp_path / "log.csv")["note"][:2]) == ["'=SUM(1)"] * 2
    assert command("log", "delete", rows[0])[2] == "Erased 2 rows.\n"
    assert len(log.table()) == 1 and b"seven" not in log.path.read_bytes()


def test_a_newer_or_damaged_log_is_refused_and_left_as_it_is(tmp_path):
    log = Log(tmp_path / "log.sqlite")
    log.add(PLAIN)
    with contextlib.closing(sqlite3.connect(log.path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="newer uqcore"):
        log.add(PLAIN)
    log.path.write_bytes(b"something else" * 100)
    with pytest.raises(InputError, match="could not be used"):
        log.add(PLAIN)
    assert log.path.read_bytes() == b"something else" * 100


def test_several_writers_at_once_lose_nothing(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda note: Log(tmp_path / "log.sqlite").add(replace(PLAIN, note=str(note))), range(60)))
    assert dict(Log(tmp_path / "log.sqlite").table()[["id", "note"]].to_numpy()) == {
        row: str(note) for note, row in enumerate(rows)
    }


KILLED = """
import os, random, signal, sys, time
from pathlib import Path
from uqcore.clinic.log import Decision, Log
for _ in range(100):
    if not (child := os.fork()):
        while True:
            row = Log(Path(sys.argv[1])).add(Decision("", "", "", "", "", 0, "", "", 1, "", "", "", "x" * 20_000))
            os.write(1, f"{row}\\n".encode())
    time.sleep(random.uniform(0.005, 0.03))
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_killing_the_writer_a_hundred_times_loses_no_acknowledged_decision(tmp_path):
    acknowledged = subprocess.check_output([sys.executable, "-c", KILLED, tmp_path / "log.sqlite"], text=True).split()
    table = Log(tmp_path / "log.sqlite").table()
    assert (
        acknowledged and len(set(acknowledged)) == len(acknowledged) and set(map(int, acknowledged)) <= set(table["id"])
    )
    assert set(table["outputs"].str.len()) == {20_000}


def test_a_full_disk_gives_a_clear_error_and_keeps_the_log(tmp_path, monkeypatch):
    log, connect = Log(tmp_path / "log.sqlite"), sqlite3.connect
    log.add(PLAIN)

    def cramped(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 4")  # SQLite then fails exactly as on a full disk.
        return database

    monkeypatch.setattr(sqlite3, "connect", cramped)
    with pytest.raises(InputError, match="disk is full"):
        log.add(replace(PLAIN, outputs="x" * 100_000))
    assert len(log.table()) == 1


def test_mixed_files_are_sorted_by_urgency_and_a_share_of_the_harmless_is_drawn(ecg, skin, tmp_path):
    save(tmp_path / "quiet.csv", draw(rhythm()))
    save(tmp_path / "ectopic.csv", draw(rhythm(early={8: "V"})))
    lesion().save(tmp_path / "picture.csv", "JPEG")
    soundfile.write(tmp_path / "sound.wav", breathing(), RATE)
    models = {"ecg": ("ecg", ecg), "image": ("skin", skin)}
    items = {path.name: worklist.assess(path, path.name, models) for path in tmp_path.iterdir()}
    order = [item.name for item in worklist.by_urgency(list(items.values()))]
    assert order[0] == "ectopic.csv" and order.index("sound.wav") < order.index("quiet.csv")
    assert items["picture.csv"].model == "skin" and "No model" in str(items["sound.wav"].error)
    hashes = [each.hex() for each in map(np.random.default_rng(0).bytes, [32] * 2000)]
    chances = [replace(items["quiet.csv"], sha256=each).review_chance for each in hashes]
    assert set(chances) == {0, 0.2} and np.mean(np.array(chances) > 0) == pytest.approx(0.2, abs=0.03)


def clinic(skin, classes=None):
    rows = skin.stored().query("split == 'test' and shift == ''")
    return (rows[rows["label"].isin(classes)] if classes else rows).assign(weight=1.0)


def test_weighting_undoes_the_bias_of_reviewing_mostly_the_referred(skin):
    cases = clinic(skin)
    cleared = (cases["verdict"] == "accept") & ~cases["finding"].isin(skin.policy.serious)
    reviewed = cases.assign(weight=np.where(cleared, 5.0, 1.0))[~cleared | (np.arange(len(cases)) % 5 == 0)]
    naevi = [
        fitting.fit_to_clinic(skin, each).model.policy.prevalence[5]
        for each in (cases, reviewed, reviewed.assign(weight=1.0))
    ]
    assert naevi[1] == pytest.approx(naevi[0], abs=0.02) and naevi[2] < naevi[0] - 0.1


def test_a_fitted_model_is_a_new_version_that_keeps_unseen_classes_as_shipped(skin, tmp_path):
    cases = clinic(skin, ["mel", "nv", "bkl"]).groupby("label", observed=True).head(150)
    fitted = fitting.fit_to_clinic(skin, cases)
    saved = fitted.model.save(tmp_path / "model")
    assert fitted.unseen == ("akiec", "bcc", "df", "vasc") and fitted.after["nll"] < fitted.before["nll"]
    kept = [skin.policy.classes.index(name) for name in fitted.unseen]
    for field in ("prevalence", "rule_out"):
        np.testing.assert_allclose(*(np.array(getattr(each.policy, field))[kept] for each in (saved, skin)))
    assert saved.card.version != skin.card.version and saved.card.weights_sha256 == skin.card.weights_sha256
    assert (
        "ham10000" not in saved.heldout.query("shift == ''").to_csv()
        and saved.adapt(score="doubt").policy.score == "doubt"
    )
    few = fitting.fit_to_clinic(skin, cases[:40]).model.policy
    assert few.tau is None and "more labelled cases" in few.bound.why_not


@pytest.mark.parametrize("answer", ["V", None])
def test_misses_in_long_recordings_and_unknown_diseases_count_against_the_bound(ecg, tmp_path, answer):
    quiet = ecg.assess(save(tmp_path / "quiet.csv", draw(rhythm(60), 60)))
    ectopic, log = ecg.assess(save(tmp_path / "ectopic.csv", draw(rhythm(early={8: "V"})))), Log.own()
    for number, (result, said) in enumerate([(quiet, "N"), (quiet, answer), (ectopic, "V")] * 60):
        log.add(Decision.on(result, ecg.card, model="ecg", file_sha256=str(number), review_chance=1, answer=said))
    fitted = fitting.fit_to_clinic(ecg, fitting.confirmed(ecg, log))
    assert (fitted.before["silent_miss"], fitted.after["tau"], fitted.after["ece"]) == (0.5, None, None)
    assert len(log.latest()) == 180 and measure(fitted.model.save(tmp_path / "model").heldout)["rows"] > 0


def test_the_command_fits_recordings_from_a_manifest(command, tmp_path):
    for ill, name in enumerate(("normal", "wheeze")):
        (tmp_path / "cases" / name).mkdir(parents=True)
        for seed in range(6):
            soundfile.write(tmp_path / "cases" / name / f"{seed}.wav", breathing(seed, wheeze=ill), RATE)
    status, out, _ = command("fit", "lung", "--manifest", tmp_path / "cases", "--out", tmp_path / "model")
    assert status == 0 and "kept as shipped: crackle, both" in out
    assert uqcore.load(tmp_path / "model").assess(tmp_path / "cases/wheeze/0.wav").finding == "wheeze"
    assert "0 usable cases" in command("fit", "lung", "--out", tmp_path / "other")[2]


def test_drift_is_noticed_and_seldom_by_chance(ecg):
    rng = np.random.default_rng(0)
    alarms = [
        [bool(drift(ecg.card, rng.normal(shift, size=50), rng.normal(size=500))) for shift in (0, 1.5)]
        for _ in range(300)
    ]
    assert np.mean(alarms, 0)[0] < 0.01 and np.mean(alarms, 0)[1] > 0.99


@pytest.mark.parametrize("name", ["ecg", "skin", "lung"])
def test_the_report_is_one_page_with_any_european_name(command, tmp_path, name):
    file = tmp_path / {"ecg": "secret.csv", "skin": "secret.png", "lung": "secret.wav"}[name]
    {
        "ecg": lambda: save(file, draw(rhythm(early={8: "V"}))),
        "skin": lambda: lesion().save(file),
        "lung": lambda: soundfile.write(file, breathing(), RATE),
    }[name]()
    label, model = "Łukasz Šťastný Дмитро Ελένη Ğül Þór $x^2$ <b>", uqcore.load(name)
    assert command("report", name, file, "--out", tmp_path / "r.pdf", "--label", label)[0] == 0
    (page,) = PdfReader(tmp_path / "r.pdf").pages
    words = " ".join(page.extract_text().split())
    for part in (
        label,
        model.assess(file).verdict.upper(),
        model.card.version,
        "τ =",
        "looked for",
        "Orange",
        "not a medical device",
    ):
        assert part.replace(" ", "") in words.replace(" ", "")
    assert "secret" not in words and "exists" in command("report", name, file, "--out", tmp_path / "r.pdf")[2]


def test_a_rejected_case_has_a_report_with_no_finding(ecg, tmp_path):
    words = (
        PdfReader(io.BytesIO(report(ecg, ecg.assess(save(tmp_path / "flat.csv", np.zeros(10800))))))
        .pages[0]
        .extract_text()
    )
    assert "REJECT" in words and "Probabilities" not in words


def test_the_lessons_show_what_they_say(ecg, skin):
    verdicts = [
        result.segments["verdict"].iat[beat] for result, beat in (lessons.corrupted(ecg, step) for step in range(11))
    ]
    assert verdicts == sorted(verdicts) and set(verdicts) == {"accept", "refer", "reject"}
    rare = {
        name: lessons.trained_on_points(name, 20).recall[2] for name in ("softmax", "edl", "cb-edl-unpooled", "cb-edl")
    }
    assert rare.pop("cb-edl") > max(rare.values()) + 0.1
    unsure = [lessons.tightening(shots)[0].unsure.mean() for shots in (1, 3, 10)]
    assert unsure == sorted(unsure, reverse=True)
    (cases, melanomas), (_, guarded) = lessons.by_coverage(skin, 0.65)
    assert cases.wrong < 0.06 * cases.accepted and melanomas.missed > 0.1 * melanomas.cases > 5 * guarded.missed

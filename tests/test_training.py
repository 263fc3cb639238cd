import json
import shutil
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch

import uqcore
from drawn import RATE, breathing, lesion
from hearts import draw, rhythm, save
from uqcore.cases.beats import read_beats, samples_of
from uqcore.data.manifest import read_manifest
from uqcore.data.splits import assign_folds
from uqcore.records import Recipe
from uqcore.training import loop
from uqcore.training.fitting import fit


def beats(count=240):
    """Three shapes, the third of them rare."""
    rng = np.random.default_rng(0)
    label = np.resize([0, 0, 0, 0, 1, 1, 1, 2], count)
    values = np.exp(-(((np.arange(140) - 30 - 40 * label[:, None]) / 8) ** 2)) + rng.normal(0, 0.05, (count, 140))
    return pd.DataFrame(values.round(3)).add_prefix("t").assign(label=np.array(["flat", "=tall", "<b>rare"])[label])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    beats().assign(split=["train"] * 160 + ["val"] * 40 + ["test"] * 40).to_csv(folder / "beats.csv", index=False)
    return uqcore.train(folder / "beats.csv", folder / "model", serious=["<b>rare"], steps=60)


def test_a_table_of_beats_becomes_a_bundle_that_finds_each_class(trained, tmp_path):
    assert sorted(path.name for path in trained.folder.parent.rglob("*")) == [
        "beats.csv",
        "card.json",
        "heldout.parquet",
        "model",
        "model.safetensors",
    ]
    assert uqcore.score(trained.folder / "heldout.parquet")["class-balanced-edl"]["macro_recall"] == 1
    assert trained.policy.serious == ("<b>rare",)


def test_too_few_cases_prove_no_bound_so_all_are_referred_until_the_user_sets_tau(trained, tmp_path):
    beats()[7:8].to_csv(tmp_path / "one.csv", index=False)
    result = trained.assess(tmp_path / "one.csv")
    assert (result.verdict, result.finding) == ("refer", "<b>rare") and "a bound needs 150" in result.reasons[-1]
    assert trained.assess(tmp_path / "one.csv", tau=0.5).verdict == "accept"


def test_a_saved_model_is_found_by_name(trained, tmp_path, monkeypatch):
    monkeypatch.setenv("UQCORE_HOME", str(tmp_path))
    shutil.copytree(trained.folder, tmp_path / "models" / "mine")
    assert uqcore.load("mine").card == trained.card


def test_a_model_is_never_overwritten_unasked(trained):
    with pytest.raises(uqcore.InputError, match="already holds a model"):
        uqcore.train(trained.folder.parent / "beats.csv", trained.folder)


@pytest.mark.parametrize(
    ("file", "spoil", "message"),
    [
        ("model.safetensors", lambda content: content[:-9], "damaged model.safetensors"),
        ("card.json", lambda content: content[:50], "damaged card.json"),
        ("card.json", lambda content: json.dumps({"format_version": 2}).encode(), "newer uqcore"),
    ],
)
def test_a_damaged_or_newer_bundle_gives_a_clear_error(trained, tmp_path, file, spoil, message):
    copy = shutil.copytree(trained.folder, tmp_path / "copy")
    (copy / file).write_bytes(spoil((copy / file).read_bytes()))
    with pytest.raises(uqcore.InputError, match=message):
        uqcore.load(copy)


def test_an_interrupted_run_resumes_and_ends_on_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    inputs = {"wave": beats().filter(like="t").to_numpy(np.float32)[:, None]}
    arguments, steps = (Recipe(takes="beats", steps=12, width=8), inputs, np.arange(240) % 3, 3), []

    def interrupt(stage, done, total, loss):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(*arguments, tmp_path, interrupt)
    resumed = fit(*arguments, tmp_path, lambda stage, done, *_: steps.append(done))
    assert steps == list(range(6, 13))
    torch.testing.assert_close(resumed.state_dict(), fit(*arguments).state_dict(), rtol=0, atol=0)

    fit(*arguments[:2], np.arange(240) % 2, 3, tmp_path, lambda stage, done, *_: steps.append(done))
    assert steps[7] == 1, "other labels must start afresh"


def test_recordings_are_learnt_from_and_validated_on_patients_held_out(tmp_path):
    rows = []
    for patient in range(3):
        marked = rhythm(60, 0.7 + 0.1 * patient, dict.fromkeys(range(4, 60, 6), "V"))
        save(tmp_path / f"{patient}.csv", draw(marked, 60))
        rows += [
            (f"{patient}.csv", "early" if kind == "V" else "usual", time - 0.1, time + 0.1) for time, kind in marked
        ]
    pd.DataFrame(rows, columns=["file", "label", "start", "end"]).to_csv(tmp_path / "manifest.csv", index=False)
    held = uqcore.train(tmp_path / "manifest.csv", tmp_path / "model", serious=["early"], steps=40).heldout
    assert (
        len(held) == len(rows) and (held["split"] == "val").all() and (held["finding"] == held["label"]).mean() > 0.97
    )


@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        ("png", lambda path, seed, ill: lesion(seed, (96, 72), (190, 30, 40) if ill else (70, 60, 50)).save(path)),
        ("wav", lambda path, seed, ill: soundfile.write(path, breathing(seed, 4, 3 * ill), RATE)),
    ],
    ids=["pictures", "sounds"],
)
def test_folders_of_pictures_or_sounds_are_learnt_and_a_copy_across_the_split_is_refused(
    tmp_path, offline_encoders, suffix, write
):
    for seed in range(24):
        folder = (
            tmp_path
            / "cases"
            / ("train", "train", "train", "val", "test", "test")[seed // 4]
            / ("well", "ill")[seed % 2]
        )
        folder.mkdir(parents=True, exist_ok=True)
        write(folder / f"{seed}.{suffix}", seed, seed % 2)
    options = {"serious": ["ill"], "encoder": "test_convnext", "steps": 25}
    model = uqcore.train(tmp_path / "cases", tmp_path / "model", **options)
    assert uqcore.score(model.heldout)["class-balanced-edl"]["macro_recall"] == 1

    shutil.copy(folder / f"23.{suffix}", tmp_path / "cases" / "train" / "ill")
    with pytest.raises(uqcore.InputError, match="is a copy of"):
        uqcore.train(tmp_path / "cases", tmp_path / "leaky", **options)


def test_pictures_are_trained_on_without_all_being_in_memory(tmp_path, offline_encoders):
    def peak(count):
        for seed in range(count):
            (folder := tmp_path / str(count) / "ab"[seed % 2]).mkdir(parents=True, exist_ok=True)
            lesion(seed, (64, 64)).save(folder / f"{seed}.png")
        tracemalloc.start()
        uqcore.train(tmp_path / str(count), tmp_path / f"model {count}", encoder="test_convnext", steps=2)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    few, many = peak(100), peak(500)
    assert many - few < 0.25 * 400 * 3 * 224 * 224
    assert sorted(each.name for each in tmp_path.iterdir()) == ["100", "500", "model 100", "model 500"]


def test_copies_share_a_fold_and_count_once_and_other_files_are_left_alone(tmp_path):
    pd.concat([beats(24)] * 10).assign(age=70).to_csv(tmp_path / "beats.csv", index=False)
    (tmp_path / "model.checkpoints").mkdir()
    (tmp_path / "model.checkpoints" / "mine.txt").touch()
    assert uqcore.train(tmp_path / "beats.csv", tmp_path / "model", steps=2).policy.bound.patients == 24
    assert [path.name for path in (tmp_path / "model.checkpoints").iterdir()] == ["mine.txt"]


def test_a_folder_may_have_splits_above_its_classes(tmp_path):
    for name in ("Training/a/1.csv", "test/b/2.csv"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    assert read_manifest(tmp_path).rows[["split", "label"]].to_numpy().tolist() == [["train", "a"], ["test", "b"]]


def test_only_the_samples_of_a_table_of_beats_are_read(tmp_path):
    table = beats(8).assign(label=range(8))
    layouts = [(table.assign(age=70, patient=3), True), (table, False), (table[["label", *table.columns[:-1]]], False)]
    for layout, header in layouts:
        layout.to_csv(tmp_path / "beats.csv", index=False, header=header)
        np.testing.assert_array_equal(read_beats(tmp_path / "beats.csv"), table.iloc[:, :140])
        np.testing.assert_array_equal(samples_of(read_manifest(tmp_path / "beats.csv").others), table.iloc[:, :140])


def test_no_patient_is_in_two_folds():
    rng = np.random.default_rng(0)
    group = pd.Series(rng.integers(12, size=500))
    folds = pd.Series(assign_folds(rng.integers(3, size=500), group, 4))
    assert folds.nunique() == 4 and (folds.groupby(group).nunique() == 1).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.assign(label="flat"), "1 class"),
        (lambda table: table.assign(label=table["label"].mask(table.index == 3, "typo")), "Row 5.*'typo' has one"),
        (lambda table: table.assign(group=table.index % 12, split=["train"] * 23 + ["test"]), "25"),
        (lambda table: table.assign(split="holdout"), "Row 2.*not train, val or test"),
        (lambda table: table[["label"]].assign(file="gone.csv"), "Row 2.*no file 'gone.csv'"),
        (lambda table: table.assign(label=table["label"].mask(table.index == 3, "Flat")), "Row 5.*differ in case"),
        (lambda table: table[["label"]].assign(file="beats.csv", start=1), "Row 2.*no 'end'"),
        (lambda table: table.assign(label=table["label"].mask(table.index == 23, "Total")), "Row 25.*totals"),
        (lambda table: table.drop(columns="label"), "no 'label' column"),
    ],
)
def test_a_faulty_manifest_is_refused_by_row_and_cause(tmp_path, change, message):
    change(beats(24)).to_csv(tmp_path / "beats.csv", index=False)
    with pytest.raises(uqcore.InputError, match=message):
        uqcore.train(tmp_path / "beats.csv", tmp_path / "model")
    assert not (tmp_path / "model").exists()

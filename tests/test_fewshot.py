"""Few-shot models, from examples to verdicts. The picture tests fetch two public encoders."""

import json

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
from PIL import Image

import uqcore
from drawn import RATE, breathing, film, lesion
from hearts import draw, rhythm, save
from uqcore import InputError, fewshot
from uqcore.cases import limits
from uqcore.explain.saliency import METHODS, column_saliency, saliency

SMALL = fewshot.Reading(encoder="resnet18.a1_in1k")
COLOURS = {"brown": (120, 75, 55), "red": (200, 40, 60), "blue": (60, 70, 130)}


def patients(count=5, seed=0, classes=("fabry", "gaucher", "pompe")):
    rng, rows = np.random.default_rng(seed), []
    for name in classes:
        index = ("fabry", "gaucher", "pompe", "hunter").index(name)
        for number in range(count):
            enzymes = {f"enzyme {each}": rng.normal(50 - 40 * (each == index), 3) for each in range(4)}
            facts = {
                "age": rng.integers(20, 60),
                "site": ("skin", "liver", "muscle", "skin")[index],
                "tired": bool(number % 2),
            }
            rows.append({"label": name, "Patient name": f"Ann {name} {number}", **facts, **enzymes})
    return pd.DataFrame(rows).round(2)


def cells(table, row=0):
    return table.drop(columns="label").iloc[row].to_dict()


@pytest.fixture
def built(tmp_path):
    def run(table, name="model", **options):
        table.to_csv(tmp_path / "examples.csv", index=False)
        return fewshot.build(tmp_path / "examples.csv", tmp_path / name, **options)

    return run


def test_five_examples_rank_and_refer_and_say_how_many_more_are_needed(built):
    model = built(patients(), serious=["pompe"])
    for row in range(3):
        result = model.assess(table=cells(patients(1, seed=1), row))
        assert (result.verdict, result.finding) == ("refer", model.policy.classes[row])
        assert result.none_of_these < 0.5 and "more labelled cases" in result.reasons[-1]
    assert model.assess(table=cells(patients(1, seed=1)), tau=1).verdict == "accept"


def test_enough_examples_earn_a_threshold(built):
    model = built(patients(70))
    assert model.policy.tau is not None and model.assess(table=cells(patients(1, seed=1))).verdict == "accept"


def test_an_unknown_disease_is_none_of_these_at_any_tau(built):
    model, strangers = built(patients(10)), patients(10, classes=["hunter"])
    results = [model.assess(table=cells(strangers, row), tau=1) for row in range(10)]
    assert all(result.verdict != "accept" and "None of these" in result.reasons[0] for result in results)


@pytest.mark.parametrize("sizes", [(1, 1), (1, 1, 1), (5, 5, 1)])
def test_one_example_a_class_is_enough(built, sizes):
    table = pd.concat(
        [patients(size, classes=[name]) for size, name in zip(sizes, ("fabry", "gaucher", "pompe"), strict=False)]
    )
    model = built(table)
    results = [model.assess(table=cells(patients(1, seed=1), row)) for row in range(len(sizes))]
    assert [(each.verdict, each.finding) for each in results] == [("refer", name) for name in model.policy.classes]
    assert model.adapt(score="entropy").policy.tau is None


def test_cells_may_be_missing_or_spelt_otherwise_and_wrong_ones_are_named(built):
    table = patients().astype(object)
    table.loc[0, "enzyme 0"], table.loc[6, "site"], table.loc[7, "age"] = "", "", "?"
    model = built(table)
    clean = model.assess(table={"site": "liver", "tired": True, "enzyme 1": 10.5})
    assert clean.finding == "gaucher"
    spelt = model.assess(table={"Site ": " LIVER", "tired": "Y", "enzyme 1": "10,5", "age": None})
    assert spelt.probabilities == pytest.approx(clean.probabilities)
    assert "taken as missing" in " ".join(model.assess(table={"site": "brain", "age": 40}).notes)
    assert model.assess(table={"age": ""}).verdict == "reject"
    for bad, cause in (({"age": "old"}, "age is 'old', not a plain number"), ({"agee": 4}, "no column 'agee'")):
        with pytest.raises(InputError, match=cause):
            model.assess(table=bad)
    table.loc[3, "age"] = ">80"
    with pytest.raises(InputError, match=r"Row 5: age is '>80'"):
        built(table, "other")


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_model(built, tmp_path):
    clean = built(patients())
    text = (
        patients().rename(columns={"label": "Label"}).to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    )
    (tmp_path / "saved.csv").write_bytes(("Our cases\r\n" + text + ";;\r\n").encode("utf-8-sig"))
    assert fewshot.build(tmp_path / "saved.csv", tmp_path / "saved").card.weights_sha256 == clean.card.weights_sha256


@pytest.mark.parametrize("cells", [["250,000", "90,000", "160,000"], ["<5", "<5", "40"]])
def test_a_column_that_is_nearly_numbers_is_not_misread(built, cells):
    with pytest.raises(InputError, match=f"Row 2: lab is '{cells[0]}'"):
        built(patients().assign(lab=cells * 5))


def test_what_may_name_a_patient_is_left_out_and_said_unless_asked_for(built):
    table, said = (
        patients().assign(**{"Kin": ["smith", *(f"smith {n}" for n in range(13)), "smith"], "NHS number": range(15)}),
        [],
    )
    model = built(table, progress=lambda stage, *_: said.append(stage))
    assert "smith" not in model.card.model_dump_json() and "Patient name, Kin, NHS number" in said[0]
    asked = built(table, "asked", reading=fewshot.Reading(columns=["kin", "enzyme_1"]))
    assert [each.name for each in asked.card.recipe.columns] == [
        "Kin",
        "enzyme 1",
    ] and "--columns kin," in asked.card.about.command


def test_numbers_under_a_name_like_cluster_or_stated_so_are_categories(built):
    table = patients().assign(RNACluster=[1, 2, 3] * 5, ward=[7, 8, 9] * 5)
    kinds = {
        each.name: each.categories
        for each in built(table, reading=fewshot.Reading(categories=["ward"])).card.recipe.columns
    }
    assert (kinds["RNACluster"], kinds["ward"], kinds["age"]) == (("1", "2", "3"), ("7", "8", "9"), ())
    assert "Patient name" not in kinds


def test_a_mislabelled_example_is_named_and_a_column_is_explained(built):
    table, said = patients(8), []
    table.loc[2, "label"] = "pompe"
    model = built(table, progress=lambda stage, *_: said.append(stage))
    assert [line[:44] for line in said if "looks like" in line] == ["Row 4 is labelled pompe, and looks like fabr"]
    case = model.assess(table={"enzyme 1": 10, "age": 40, "tired": True}).case
    weights = column_saliency(model, case, "gaucher")
    assert set(weights) == {"enzyme 1", "age", "tired"} and max(weights, key=weights.get) == "enzyme 1"


def test_a_textbook_case_moves_its_classs_prior(built, tmp_path):
    (tmp_path / "typical.csv").write_text("label,age\npompe,70\nfabry,20\n")
    plain, told = built(patients(2)), built(patients(2), "told", typical=tmp_path / "typical.csv", typical_weight=10)
    assert (
        told.assess(table={"age": 68}).probabilities["pompe"] > plain.assess(table={"age": 68}).probabilities["pompe"]
    )


def test_the_commands_build_predict_evaluate_and_tune(command, tmp_path):
    patients(8).to_csv(tmp_path / "m.csv", index=False)
    patients(1, seed=1).drop(columns="label").astype(object).assign(age=[30, "x", 40]).to_csv(
        tmp_path / "new.csv", index=False
    )
    assert command("fewshot", "build", tmp_path / "m.csv", "--out", tmp_path / "model", "--serious", "fabry")[0] == 0
    assert command("fewshot", "build", tmp_path / "m.csv", "--out", tmp_path / "model")[0] == 1
    for given in (["--manifest", tmp_path / "new.csv"], [tmp_path / "new.csv"]):
        status, out, _ = command("predict", tmp_path / "model", *given, "--json")
        lines = [json.loads(line) for line in out.splitlines()]
        assert status == 1 and [line.get("finding") for line in lines] == ["fabry", None, "pompe"]
    assert command("evaluate", tmp_path / "model", tmp_path / "m.csv", "--out", tmp_path / "p.csv")[0] == 0
    assert uqcore.score(tmp_path / "p.csv")["bayesian-metric"]["accuracy"] == 1

    assert command("fewshot", "tune", tmp_path / "m.csv", "--out", tmp_path / "prior.json", "--steps", 40)[0] == 0
    words = ("fewshot", "eval", tmp_path / "m.csv", "--shots", 1, "--episodes", 60, "--json")
    before, after = (
        json.loads(command(*words, *more)[1]) for more in (["--ablations"], ["--prior", tmp_path / "prior.json"])
    )
    assert len(before) == 9 and before["bayesian"]["ways"] == 3 and before["protonet"]["accuracy"] > 0.7
    assert after["bayesian"]["nll"] < before["bayesian"]["nll"]
    assert "Lower the shots" in command(*words[:3], "--shots", 8)[2]


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("pictures"), []
    for age, (name, colour) in enumerate(COLOURS.items()):
        (folder / name).mkdir()
        lesion(99, (160, 120), colour).save(folder / f"{name}.png")
        for number in range(4):
            lesion(10 * age + number, (160, 120), colour).save(folder / name / f"Jo Smith {number}.png")
            rows.append({"file": f"{name}/Jo Smith {number}.png", "label": name, "age": 20 + 20 * age + number})
    pd.DataFrame([*rows, {"file": "", "label": "red", "age": 41}]).to_csv(folder / "joined.csv", index=False)
    return folder


def test_pictures_go_through_swin_and_the_bundle_holds_no_files_names_or_encoder(pictures, tmp_path):
    model = fewshot.build(pictures, tmp_path / "model")
    assert model.card.recipe.encoder.startswith("swin") and len(model.card.recipe.revision) == 40
    assert [model.assess(pictures / f"{name}.png").finding for name in COLOURS] == list(COLOURS)
    assert sum(path.stat().st_size for path in (tmp_path / "model").iterdir()) < 200_000
    assert "Smith" not in model.heldout.to_csv() + model.card.model_dump_json()
    Image.fromarray(np.random.default_rng(0).integers(256, size=(200, 200, 3), dtype=np.uint8)).save(
        tmp_path / "noise.png"
    )
    assert model.assess(tmp_path / "noise.png").verdict == "reject"
    case = model.assess(pictures / "red.png").case
    assert all(saliency(model, case, 0, "red", method).shape == (224, 224) for method in ("gradient", "grad-cam"))
    found = saliency(model, case, 0, "red", "integrated")
    assert found[70:154, 70:154].mean() > found[:40].mean()


def test_a_picture_and_columns_are_joined_and_either_may_be_missing(pictures, tmp_path, command):
    model = fewshot.build(pictures / "joined.csv", tmp_path / "model", reading=SMALL, keep=True)
    both = model.assess(image=pictures / "blue.png", table={"age": 62})
    assert (
        both.finding == model.assess(pictures / "blue.png").finding == model.assess(table={"age": 62}).finding == "blue"
    )
    assert column_saliency(model, both.case, "blue")["age"] > 0
    assert all(saliency(model, both.case, 0, None, method).shape == (224, 224) for method in METHODS)
    with pytest.raises(InputError, match="Give one or both"):
        model.assess()
    out = command("predict", tmp_path / "model", "--manifest", pictures / "joined.csv", "--json")[1]
    assert [json.loads(line)["finding"] for line in out.splitlines()] == list(
        pd.read_csv(pictures / "joined.csv")["label"]
    )
    assert len(model.evaluate(pictures / "joined.csv")) == 13
    again = fewshot.build(tmp_path / "model" / "examples", tmp_path / "again", reading=SMALL)
    assert again.card.weights_sha256 == model.card.weights_sha256


def test_gradients_reach_the_encoder_when_asked(pictures, tmp_path):
    frozen = fewshot.build(pictures, tmp_path / "frozen", reading=SMALL, steps=2)
    tuned = fewshot.build(pictures, tmp_path / "tuned", reading=SMALL, steps=2, tune_encoder=True)
    before, after = (each.predictor.network.encoder._trunks[0].net.conv1.weight.half() for each in (frozen, tuned))
    assert not torch.equal(before, after) and tuned.assess(pictures / "red.png").finding == "red"
    assert len(tuned.heldout) == len(frozen.heldout) == 3, "only examples that were spared may validate it"


def test_videos_are_told_by_their_motion_and_bad_ones_get_a_cause(tmp_path, monkeypatch):
    for moving, name in enumerate(("still", "moving")):
        (tmp_path / "clips" / name).mkdir(parents=True)
        for seed in range(3):
            film(tmp_path / "clips" / name / f"{seed}.mp4", seed, moving)
    model = fewshot.build(tmp_path / "clips", tmp_path / "model", reading=SMALL)
    result = model.assess(video=film(tmp_path / "new.mp4", 9, 1))
    assert result.finding == model.assess(film(tmp_path / "new.avi", 9, 1)).finding == "moving"
    assert model.assess(film(tmp_path / "new.mkv", 9, 0, frames=3)).finding == "still"
    assert saliency(model, result.case, 0, "moving", "grad-cam").shape == (8, 224, 224)
    (tmp_path / "cut.mp4").write_bytes((tmp_path / "new.mp4").read_bytes()[:2000])
    lesion().save(tmp_path / "photo.png")
    for file, cause in (
        ("cut.mp4", "cut short"),
        ("photo.png", "not a video"),
        (film(tmp_path / "one.mp4", 0, 0, 1), "one picture"),
    ):
        with pytest.raises(InputError, match=cause):
            model.assess(tmp_path / file)
    monkeypatch.setattr(limits, "MAX_VIDEO_PIXELS", 96 * 96 * 11)
    with pytest.raises(InputError, match="past the limit"):
        model.assess(tmp_path / "new.mp4")


@pytest.mark.parametrize("kind", ["ecg", "audio"])
def test_recordings_that_are_labelled_whole_use_the_shipped_encoders(tmp_path, kind):
    def record(path, seed, ill):
        path.parent.mkdir(parents=True, exist_ok=True)
        if kind == "ecg":
            return save(
                path.with_suffix(".csv"),
                draw(
                    rhythm(
                        early={beat: "V" for beat in range(4 + int(seed), 28, 4) if ill}, interval=0.75 + seed % 4 / 30
                    )
                ),
            )
        soundfile.write(path.with_suffix(".wav"), breathing(int(2 * seed), wheeze=ill), RATE)
        return path.with_suffix(".wav")

    for ill, name in enumerate(("well", "ill")):
        for seed in range(4):
            record(tmp_path / "examples" / name / str(seed), seed, ill)
    model = fewshot.build(tmp_path / "examples", tmp_path / "model", serious=["ill"])
    results = [model.assess(record(tmp_path / "new", 1.5, ill)) for ill in (0, 1)]
    assert [each.finding for each in results] == ["well", "ill"] and model.card.recipe.pooled
    assert saliency(model, results[1].case, 3, "ill").max() > 0


def test_the_shipped_few_shot_ecg_model_finds_ectopic_beats(tmp_path):
    model = uqcore.load("ecg-fewshot")
    results = [model.assess(save(tmp_path / "a.csv", draw(rhythm(early=early)))) for early in ({}, {8: "V"})]
    assert [each.finding for each in results] == ["N", "V"]
    assert saliency(model, results[1].case, results[1].deciding, "V", "integrated").max() > 0

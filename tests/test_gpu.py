"""Both models on CUDA, against the same bundle on a CPU."""

import gc
import json
import os
import subprocess
import sys

import pytest
import soundfile
import torch

import uqcore
from drawn import RATE, breathing, lesion
from hearts import draw, rhythm, save
from uqcore import InputError
from uqcore.data import demos
from uqcore.encoders.devices import enough_memory, predicting_device

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def assert_a_cpu_agrees(model, cases):
    assert model.predictor.network.device.type == "cuda"
    words = [sys.executable, "-m", "uqcore", "predict", model.folder, cases, "--json"]
    lines = subprocess.check_output(words, env=os.environ | {"CUDA_VISIBLE_DEVICES": "-1"}, text=True).splitlines()
    assert lines
    for there, (_, here) in zip(map(json.loads, lines), model.assess_all([cases]), strict=True):
        assert there["finding"] == here.finding
        assert there["probabilities"] == pytest.approx(here.probabilities, abs=0.05)


def pictures(folder, count):
    for name, colour in (("brown", (120, 75, 55)), ("red", (200, 40, 60))):
        (folder / name).mkdir(parents=True)
        for number in range(count):
            lesion(number + sum(colour), (120, 120), colour).save(folder / name / f"{number}.png")
    return folder


@cuda
@pytest.mark.parametrize("name", ["ecg", "ecg-fewshot", "skin", "lung"])
def test_a_shipped_model_answers_as_on_a_cpu(tmp_path, name):
    lesion().save(tmp_path / "a.png")
    soundfile.write(tmp_path / "a.wav", breathing(wheeze=2), RATE)
    save(tmp_path / "a.csv", draw(rhythm(early={8: "V"})))
    assert_a_cpu_agrees(uqcore.load(name), tmp_path / {"skin": "a.png", "lung": "a.wav"}.get(name, "a.csv"))


@cuda
@pytest.mark.parametrize("method", ["class-balanced-edl", "bayesian-metric"])
@pytest.mark.parametrize("kind", ["table", "image"])
def test_a_model_trained_on_a_gpu_answers_the_same_on_a_cpu(tmp_path, offline_encoders, kind, method):
    if kind == "table":
        demos.breast_cancer()[:200].to_csv(data := tmp_path / "m.csv", index=False)
    else:
        data = pictures(tmp_path / "data", 20)
    encoder = "resnet18.a1_in1k" if kind == "image" else None
    assert_a_cpu_agrees(uqcore.train(data, tmp_path / "model", method=method, encoder=encoder, steps=60), data)


@pytest.fixture
def cap_memory():
    """Leaves this process so many bytes more of the GPU."""

    def cap(more):
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + more) / torch.cuda.mem_get_info()[1])

    yield cap
    torch.cuda.set_per_process_memory_fraction(1.0)


@cuda
def test_too_large_a_batch_names_the_option(tmp_path, offline_encoders, cap_memory):
    cap_memory(1e9)
    with pytest.raises(InputError, match="smaller --batch"):
        uqcore.train(pictures(tmp_path / "data", 10), tmp_path / "model", encoder="resnet18.a1_in1k", batch=4096)


@cuda
def test_a_full_gpu_is_not_called_a_damaged_bundle(cap_memory):
    cap_memory(0)
    with pytest.raises(InputError, match="too little memory"):
        [uqcore.load("skin") for _ in range(100)]


def test_only_a_lack_of_memory_becomes_advice():
    with pytest.raises(InputError, match="too little memory"), enough_memory():
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB.")
    with pytest.raises(RuntimeError, match="size"), enough_memory():
        torch.ones(2) + torch.ones(3)


def test_each_process_predicts_on_its_own_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setenv("WORLD_SIZE", "8")
    monkeypatch.setenv("LOCAL_RANK", "3")
    assert predicting_device() == torch.device("cuda", 3)

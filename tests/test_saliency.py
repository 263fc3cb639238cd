import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
from scipy import ndimage

import uqcore
from drawn import RATE, breathing, lesion
from hearts import draw, rhythm, save
from uqcore.explain.saliency import METHODS, saliency
from uqcore.methods.network import Network
from uqcore.records import Settings


@pytest.fixture(scope="module", params=["skin", "lung", "ecg"])
def example(request, tmp_path_factory):
    """A model, a case, a segment, and the class that it finds there."""
    path = tmp_path_factory.mktemp("case") / {"skin": "a.png", "lung": "a.wav", "ecg": "a.csv"}[request.param]
    {
        "skin": lambda: lesion(colour=(150, 30, 70), radius=0.3).save(path),
        "lung": lambda: soundfile.write(path, breathing(wheeze=0.5), RATE),
        "ecg": lambda: save(path, draw(rhythm(early={1: "V"}))),
    }[request.param]()
    model = uqcore.load(request.param)
    case = model.modality.read(path, Settings())
    segment = min(1, len(case.segments) - 1)
    return model, case, segment, model.policy.classes[model.predictor.network.predict(case.inputs)[0][segment].argmax()]


@pytest.mark.parametrize("method", METHODS)
def test_a_map_changes_when_the_weights_are_randomised(example, method):
    model, case, segment, found = example
    torch.manual_seed(0)
    untrained = replace(
        model,
        predictor=replace(model.predictor, network=Network(model.card.recipe, len(model.policy.classes)).settled()),
    )
    maps = [saliency(each, case, segment, found, method) for each in (model, untrained)]
    first, second = (each / (np.linalg.norm(each) or 1) for each in maps)
    assert np.linalg.norm(first - second) > 0.35


def masking(model, case, segment, found, method):
    """How far the log odds move when a map's brightest fifth is erased, and when a fifth elsewhere is."""
    network, index = model.predictor.network, model.policy.classes.index(found)
    encoder, inputs = network.encoders[0], network.tensors(case.inputs, slice(segment, segment + 1))
    smooth = ndimage.gaussian_filter(saliency(model, case, segment, found, method), 2)
    brightest = smooth > np.quantile(smooth, 0.8)

    def log_odds(mask):
        masked = torch.where(
            torch.tensor(mask, device=network.device), encoder.baseline(inputs), inputs[encoder.explained].float()
        )
        alpha = network(inputs | {encoder.explained: masked}).alpha.mean(0)[0]
        return float((alpha[index] / (alpha.sum() - alpha[index])).log())

    # The same shapes, moved elsewhere: scattered points would be easier to beat.
    rng, whole = np.random.default_rng(0), log_odds(np.zeros_like(brightest))
    elsewhere = [np.roll(brightest, rng.integers(brightest.shape), range(brightest.ndim)) for _ in range(8)]
    return abs(whole - log_odds(brightest)), np.mean([abs(whole - log_odds(mask)) for mask in elsewhere])


def test_masking_the_brightest_part_moves_the_prediction_more_than_a_random_part(example):
    # On drawn cases only Integrated Gradients pass this. The other two methods are held to it on real ones, below.
    brightest, elsewhere = masking(*example, "integrated")
    assert brightest > elsewhere


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("name", "folder"), [("skin", "ham10000"), ("lung", "sprsound")])
def test_and_so_it_does_on_average_for_real_cases(data, name, folder, method):
    model, moves = uqcore.load(name), []
    for file in (
        pd.read_csv(data / folder / "manifest.csv").query("split == 'test'").groupby("label").head(2)["file"][:8]
    ):
        result = model.assess(data / folder / file)
        found = result.segments["finding"].iat[result.deciding]
        moves.append(masking(model, result.case, result.deciding, found, method))
    brightest, elsewhere = np.mean(moves, axis=0)
    assert brightest > elsewhere


def test_the_uncertainty_and_each_class_have_maps_of_their_own_and_the_model_is_left_as_it_was(example):
    model, case, segment, _ = example
    before = copy.deepcopy(model.predict(case))
    maps = [saliency(model, case, segment, target, "gradient") for target in (None, *model.policy.classes[:2])]
    assert len({(each / each.max()).round(3).tobytes() for each in maps}) == 3
    assert all(
        each.min() >= 0 and each.shape == case.inputs[model.predictor.network.encoders[0].explained].shape[2:]
        for each in maps
    )
    assert model.predict(case).equals(before)

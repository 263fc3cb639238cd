"""Each faster path against the plain one."""

import numpy as np
import pandas as pd
import pytest
import timm
import torch

from uqcore.cases.order import quantiles
from uqcore.encoders.speed import quickened
from uqcore.predictor import of_unit


@pytest.mark.parametrize(("name", "side"), [("convnext_atto", 64), ("test_convnext", 64), ("test_vit", 160)])
def test_the_quickened_network_gives_the_features_of_float32(name, side):
    torch.manual_seed(0)
    options = {"ls_init_value": 1.0} if "convnext" in name else {}  # Otherwise a new block adds nearly nothing.
    net, images = timm.create_model(name, num_classes=0, **options).eval(), torch.randn(3, 3, side, side)
    fast = quickened(net)
    with torch.inference_mode():
        exact, found = net(images), fast(images.to(next(fast.parameters()).dtype))
    assert (found - exact).norm() < 0.02 * exact.norm()


@pytest.mark.parametrize("length", [1, 2, 7, 500])
def test_quantiles_are_numpys(length):
    values, shares = np.random.default_rng(length).normal(size=(3, length)), np.array([0, 0.15, 0.5, 0.97, 1])
    np.testing.assert_allclose(quantiles(values, shares), np.quantile(values, shares, axis=1).T)
    assert quantiles(values[0], 0.5) == pytest.approx(np.median(values[0]))


@pytest.mark.parametrize("seed", range(10))
def test_a_units_novelty_is_the_median_of_its_readable_segments(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"unit": rng.integers(12, size=30), "quality": rng.choice(["ok", "flat"], 30)})
    distance = pd.Series(rng.random(30))
    expected = distance.where(rows["quality"] == "ok").groupby(rows["unit"]).transform("median").fillna(distance)
    np.testing.assert_allclose(of_unit(distance.to_numpy(), rows), expected)

"""The further metrics and the bootstrap, against torchmetrics, netcal, scikit-learn and their definitions."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from netcal.metrics import ACE, ECE
from sklearn.metrics import roc_curve
from torchmetrics.functional import classification

import uqcore
from uqcore.metrics.bootstrap import interval, resample
from uqcore.metrics.measures import Scored, measure
from uqcore.metrics.reading import read_predictions
from uqcore.triage.comparison import Comparison


def predictions(rows=2000, seed=0, sharpness=1.5):
    rng = np.random.default_rng(seed)
    truth = rng.dirichlet([0.6, 0.3, 0.2], rows)
    given = truth**sharpness / (truth**sharpness).sum(1, keepdims=True)
    return pd.DataFrame(given, columns=["p_a", "p_b", "p_c"]).assign(
        label=(truth.cumsum(1) > rng.random((rows, 1))).argmax(1)
    )


def test_metrics_agree_with_torchmetrics_and_netcal():
    table = predictions()
    got, p, label = uqcore.score(table)["model"], table.iloc[:, :3].to_numpy(), table["label"].to_numpy()
    given, truth = torch.tensor(p), torch.tensor(label)
    expected = {
        "ece": classification.multiclass_calibration_error(given, truth, 3, n_bins=10),
        "macro_recall": classification.multiclass_recall(given, truth, 3),
        "auroc_errors": classification.binary_auroc(1 - given.amax(1), given.argmax(1) != truth),
        "adaptive_ece": ECE(10, equal_intervals=False).measure(p, label),
        "classwise_ece": np.mean([ECE(10).measure(p[:, each], (label == each) * 1) for each in range(3)]),
    }
    assert {name: got[name] for name in expected} == pytest.approx(
        {name: float(each) for name, each in expected.items()}, abs=1e-6
    )
    assert got["ece"] == pytest.approx(ECE(10).measure(p, label), abs=1e-6)
    assert got["adaptive_ece"] != pytest.approx(ACE(10).measure(p, label), abs=1e-6), "netcal's ACE is another metric"


def test_the_areas_and_fpr95_follow_their_definitions():
    rng = np.random.default_rng(1)
    table = predictions().assign(shift=np.where(np.arange(2000) < 300, "far", ""))
    table["novelty"] = (rng.normal(size=2000) + 2 * (table["shift"] == "far")).round(1)
    got, own = uqcore.score(table)["model"], table[300:]
    p = own.iloc[:, :3].to_numpy()
    errors = np.cumsum((p.argmax(1) != own["label"].to_numpy())[np.argsort(-p.max(1))])
    assert got["aurc"] == pytest.approx(np.mean(errors / np.arange(1, 1701)))
    assert got["augrc"] == pytest.approx(np.trapezoid(np.append(0, errors) / 1700, dx=1 / 1700))
    false, true, _ = roc_curve(table["shift"] == "far", table["novelty"], drop_intermediate=False)
    assert got["fpr95_shift_far"] == pytest.approx(false[np.argmax(true >= 0.95)])


def test_a_weight_is_the_same_as_repeating_the_row():
    table, weights = read_predictions(predictions(300)), np.random.default_rng(0).integers(3, size=300)
    weighed = {name: values[0] for name, values in Scored(table).metrics(weights[:, None] * 1.0).items()}
    repeated = measure(table.loc[table.index.repeat(weights)])
    assert weighed | {"adaptive_ece": 0} == pytest.approx(repeated | {"adaptive_ece": 0})


def test_the_interval_is_over_patients_and_differences_are_paired():
    table = read_predictions(predictions(400)).assign(group=np.arange(400).astype(str))
    once, often = (
        interval(resample({"": [each]}, 1000)[""]).loc["accuracy"] for each in (table, pd.concat([table] * 9))
    )
    assert once["high"] - once["low"] == pytest.approx(
        3.92 * np.sqrt(once["value"] * (1 - once["value"]) / 400), rel=0.1
    )
    assert often.to_numpy() == pytest.approx(once.to_numpy())

    both = pd.concat(
        [predictions(sharpness=power).assign(method=f"power {power}") for power in (1, 3)], ignore_index=True
    )
    gaps = Comparison.of(read_predictions(both)).table(["accuracy", "nll"], "power 1").set_index("metric")
    assert (gaps.loc["accuracy", ["low", "high"]] == 0).all() and gaps.loc["nll", "low"] > 0


def test_calibrating_alike_removes_overconfidence_and_subgroups_split_the_rows():
    table = predictions(4000, sharpness=3).assign(split=["val", "test"] * 2000, age=np.arange(4000) % 90, Sex="F")
    raw, calibrated = (Comparison.of(read_predictions(table), each, 100) for each in (False, True))
    assert calibrated.drawn["model"]["ece"][0] < 0.04 < 0.1 < raw.drawn["model"]["ece"][0]
    assert raw.subgroups == ["age"] and sum(each["rows"][0] for each in raw.by("age", "model").drawn.values()) == 2000


def test_score_gives_intervals_without_importing_torch(tmp_path):
    predictions().to_csv(tmp_path / "p.csv", index=False)
    script = "import sys, uqcore; m = uqcore.score(sys.argv[1], draws=50)['model']"
    script += "; print('torch' in sys.modules, m['ece_low'] < m['ece_high'])"
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "p.csv"], text=True) == "False True\n"

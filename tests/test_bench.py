"""Every method, the papers' tables and figures, the estimator, and training in a process of its own."""

import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.model_selection import cross_val_score
from torch.distributions import Dirichlet, kl_divergence

import uqcore
from drawn import lesion
from uqcore.bench import evidential
from uqcore.bench.exhibits import EXHIBITS
from uqcore.cases.table import to_csv
from uqcore.data import demos
from uqcore.data.examples import Examples
from uqcore.methods import METHODS
from uqcore.methods.base import Stage
from uqcore.methods.evidential import ClassBalancedLoss, EvidentialHead
from uqcore.methods.fisher import FisherLoss
from uqcore.methods.network import FEATURES
from uqcore.plots.tables import latex
from uqcore.records import OK, Column, Recipe
from uqcore.training.job import Job

BIOPSIES = demos.breast_cancer()


@pytest.mark.parametrize("method", METHODS)
def test_every_method_trains_to_a_bundle_that_gives_verdicts(tmp_path, method):
    BIOPSIES[:150].assign(split=["train", "train", "val"] * 50).to_csv(tmp_path / "m.csv", index=False)
    BIOPSIES[150:250].to_csv(tmp_path / "new.csv", index=False)
    model = uqcore.train(tmp_path / "m.csv", tmp_path / "model", method=method, steps=60)
    table = model.evaluate(tmp_path / "new.csv")
    assert uqcore.score(table)[method]["accuracy"] > 0.85 and table.equals(model.evaluate(tmp_path / "new.csv"))
    assert ("u_mutual_information" in table) == ("edl" in method or method in ("ensemble", "mc-dropout"))
    assert model.assess(table=BIOPSIES.iloc[0, 1:]).verdict == "refer"


def test_the_fisher_loss_uses_the_determinant_of_the_dirichlets_information():
    alpha, labels = torch.tensor([[2.0, 5.0, 1.5], [400.0, 1.1, 1.2]], dtype=torch.float64), torch.tensor([1, 0])
    information = torch.diag_embed(alpha.polygamma(1)) - alpha.sum(1).polygamma(1)[:, None, None]
    truth, own = torch.eye(3)[labels], Dirichlet(alpha)
    error = (alpha.polygamma(1) * ((truth - own.mean) ** 2 + own.variance)).sum(1)
    misleading = kl_divergence(Dirichlet(alpha * (1 - truth) + truth), Dirichlet(torch.ones(3, dtype=torch.float64)))
    got = FisherLoss([5, 5, 5], 0.1, 0, "plain")(alpha, torch.ones(3), labels, Stage(epochs=5))
    assert got.item() == pytest.approx((error - 0.1 * information.logdet() + 0.5 * misleading).mean().item(), rel=1e-5)


def test_the_prior_as_printed_settles_at_eta_over_e():
    head, loss = EvidentialHead(1, 3, "printed"), ClassBalancedLoss([60, 30, 10], prior_penalty=1000, printed=True)
    optimiser = torch.optim.Adam([head.prior_logits], 0.05)
    for _ in range(400):
        optimiser.zero_grad()
        loss(head(torch.zeros(3, 1)), head.prior, torch.arange(3)).backward()
        optimiser.step()
    assert head.prior.tolist() == pytest.approx(np.array([100 / 60, 100 / 30, 10]) / np.e, abs=0.01)


def test_a_bench_run_resumes_and_gives_each_method_the_same_rows(tmp_path, monkeypatch):
    rows = BIOPSIES[["label"]].assign(group=BIOPSIES.index.astype(str), split="test", shift="", quality=OK)
    whole = Examples({FEATURES: BIOPSIES.iloc[:, 1:4].to_numpy(np.float32)}, rows)
    recipe = Recipe(takes="table", trunk="frozen", steps=40, columns=tuple(Column(name=name) for name in "abc"))
    sides = (whole.where(rows.index < 400), whole.where(rows.index >= 400))
    task = evidential.Task(recipe, ("benign", "malignant"), *sides, ("softmax", "cb-edl"), {"thin": {"malignant": 0.2}})
    table = evidential.run_all(task, tmp_path, seeds=2)
    assert table.groupby(["method", "seed"])["split"].agg(lambda split: (split == "test").sum()).tolist() == [169] * 6
    report = uqcore.score(table)
    assert (
        report["Class-balanced EDL, as in the paper, thin"]["recall_malignant"]
        > report["Softmax, thin"]["recall_malignant"]
    )
    monkeypatch.setattr(evidential, "fit", None)
    assert evidential.run_all(task, tmp_path, seeds=2).equals(table)


@pytest.mark.parametrize("name", EXHIBITS)
def test_each_table_and_figure_comes_from_one_command(command, tmp_path, name):
    assert command("bench", name, "--shipped", "--out", tmp_path)[0] == 0
    if "table" in name:
        assert pd.read_csv(tmp_path / f"{name}.csv")["ece"].between(0, 1).all()
        assert r"\bottomrule" in (tmp_path / f"{name}.tex").read_text(encoding="utf-8")
    else:
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF") and "<path" in (
            tmp_path / f"{name}.svg"
        ).read_text()


def test_a_methods_name_stays_text_in_latex():
    assert r"\textbackslash{}input\{x\} 5\% \& a\_b & 0.500 \\" in latex(
        pd.DataFrame({"m": [r"\input{x} 5% & a_b"], "v": [0.5]})
    )


def test_the_estimator_works_in_scikit_learn():
    values, label = BIOPSIES.iloc[:, 1:].to_numpy(copy=True), (BIOPSIES["label"] == "malignant").to_numpy() * 10 + 2
    values[::7, 3] = np.nan
    assert (
        cross_val_score(
            uqcore.EvidentialClassifier(serious=[12], steps=60), values, label, cv=2, scoring="roc_auc"
        ).min()
        > 0.97
    )


def test_quick_mode_learns_a_folder_of_pictures(tmp_path):
    for name, colour in (("brown", (120, 75, 55)), ("red", (200, 40, 60))):
        (tmp_path / "data" / name).mkdir(parents=True)
        for seed in range(10):
            lesion(seed, (96, 72), colour).save(tmp_path / "data" / name / f"{seed}.png")
    model = uqcore.train(tmp_path / "data", tmp_path / "model", quick=True, encoder="resnet18.a1_in1k", steps=30)
    assert (model.heldout["finding"].astype(str) == model.heldout["label"]).all()
    assert model.assess(tmp_path / "data" / "red" / "3.png").finding == "red"


def test_a_job_can_be_cancelled_and_leaves_no_upload_behind():
    job = Job.start("../Mine", "m.csv", {"m.csv": to_csv(BIOPSIES)}, {"steps": 100_000})
    try:
        with pytest.raises(uqcore.InputError, match="being trained"):
            Job.start("other", "m.csv", {}, {})
        while job.state == "running" and not any(loss for *_, loss in job.progress()):
            time.sleep(0.1)
    finally:
        job.cancel()
    while job.state == "running":
        time.sleep(0.1)
    assert job.state == "cancelled" and job.folder.name == "Mine" and not list(job.folder.parents[1].rglob("*.csv"))


def test_the_examples_in_the_docs_run(tmp_path):
    blocks = re.findall(
        r"```python\n(.*?)```",
        (Path(__file__).parents[1] / "docs/researchers.md").read_text(encoding="utf-8"),
        re.DOTALL,
    )
    output = subprocess.check_output([sys.executable, "-c", "\n".join(blocks)], cwd=tmp_path, text=True)
    assert len(blocks) == 3 and all(float(line) > 0.9 for line in output.split()) and len(output.split()) == 3

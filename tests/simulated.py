"""Predictions tables whose true error rates are known."""

import numpy as np
import pandas as pd
from scipy.special import expit

from uqcore.metrics.outcomes import mistakes
from uqcore.records import Policy
from uqcore.triage.threshold import RISK, choose_threshold

POLICY = Policy(classes=("well", "ill"), serious=("ill",))


def clinic(rng, patients, each, spread=0.0, fooled=0.0):
    """A binary task. `spread` varies its difficulty between patients; a `fooled` share get sure, wrong findings."""
    patient = np.repeat(np.arange(patients), each)
    separation = 1.5 * np.exp(rng.normal(0, spread, patients))
    separation = np.where(rng.random(patients) < fooled, -2.0, separation)[patient]
    ill = rng.random(len(patient)) < 0.4
    p_ill = expit(3 * rng.normal(np.where(ill, separation, -separation)))
    return pd.DataFrame(
        {
            "label": pd.Categorical.from_codes(ill * 1, POLICY.classes),
            "finding": pd.Categorical.from_codes((p_ill > 0.5) * 1, POLICY.classes),
            "p_well": 1 - p_ill,
            "p_ill": p_ill,
            "score": np.minimum(p_ill, 1 - p_ill),
            "group": patient,
        }
    )


def lesions(rng, count, each):
    """Like `clinic`, but a third of the lesions are photographed again, some twice, and look just the same."""
    table = clinic(rng, count, each)
    return table.loc[table.index.repeat(rng.choice([1, 2, 3], count, p=[0.68, 0.26, 0.06]))]


def trial(runs, patients, each, draw=clinic, **kind):
    """The share of runs whose τ breaks a bound in the whole population, and the mean share that it accepts."""
    rng = np.random.default_rng(0)
    population = draw(rng, 400_000, 1, **kind)
    wrong, serious, missed = mistakes(population, POLICY.serious)
    broken, coverage = [], []
    for _ in range(runs):
        tau = choose_threshold(draw(rng, patients, each, **kind), POLICY, tuned=False).tau
        accepted = population["score"].to_numpy() <= (-1 if tau is None else tau)
        broken.append(
            (wrong & accepted).sum() > RISK * accepted.sum() or (missed & accepted).sum() > RISK * serious.sum()
        )
        coverage.append(accepted.mean())
    return float(np.mean(broken)), float(np.mean(coverage))

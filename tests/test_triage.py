import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from simulated import POLICY, clinic, lesions, trial
from uqcore.metrics.outcomes import holds
from uqcore.records import OK, UNDETECTED, InputError, Policy, Recipe
from uqcore.triage.calibration import calibrate
from uqcore.triage.policy import fit_policy, revise
from uqcore.triage.summary import summarise
from uqcore.triage.threshold import FEWEST_SERIOUS, binomial_limit, choose_threshold
from uqcore.triage.uncertainty import SCORES
from uqcore.triage.verdict import decide

CLASSES, SHARES = ("N", "S", "V"), np.array([0.85, 0.05, 0.1])
PLAIN, TEMPERED = Recipe(takes="beats"), Recipe(takes="beats", finding_serves="f1")
BY_HAND = Policy(classes=CLASSES, serious=("S", "V"), tau=0.2, unfamiliar=0.5, novel=0.8)


def raw(seed, count=4000, strips=False):
    """α as class pooling would learn it: evidence in proportion to the likelihood."""
    rng = np.random.default_rng(seed)
    label = rng.choice(3, count, p=SHARES)
    likelihood = np.exp(3 * rng.normal(3 * np.eye(3)[label]))
    alpha = 0.01 + 100 * likelihood / likelihood.sum(1, keepdims=True)
    table = pd.DataFrame(alpha, columns=[f"alpha_{name}" for name in CLASSES])
    table = table.assign(label=np.array(CLASSES)[label], novelty=rng.random(count), quality=OK, caution="")
    return table.assign(unit=np.arange(count) // 5) if strips else table


def beat(finding="N", score=0.1, **others):
    probabilities = {f"p_{name}": 0.8 if name == finding else 0.1 for name in CLASSES}
    return (
        {"finding": finding, "label": finding, "score": score, "novelty": 0, "quality": OK, "caution": "", "unit": 0}
        | probabilities
        | others
    )


@pytest.mark.parametrize(
    ("row", "verdict"),
    [
        (beat(score=0.2), "accept"),
        (beat(score=0.21), "refer"),
        (beat("V", p_V=0.3, p_N=0.6), "refer"),
        (beat(novelty=0.6), "refer"),
        (beat(caution="Irregular"), "refer"),
        (beat(novelty=0.9), "reject"),
        (beat(quality="Flat", caution="Irregular"), "reject"),
    ],
)
def test_each_step_of_the_rule(row, verdict):
    assert decide(pd.DataFrame([row]), BY_HAND)["verdict"][0] == verdict


@pytest.mark.parametrize(
    ("beats", "expected"),
    [
        ([beat(), beat()], ("accept", "N", "N")),
        ([beat(), beat(score=0.3)], ("refer", "N", "N")),
        ([beat(score=0.9), beat("V"), beat("S", 0.3)], ("accept", "V", "V")),
        ([beat(), beat("V", 0.3)], ("refer", "V", "V")),
        ([beat("V", label="N"), beat(label="S")], ("accept", "V", "S")),
        ([beat(), beat(quality="Flat")], ("refer", "N", "N")),
        ([beat("V"), beat(quality="Flat")], ("accept", "V", "V")),
        ([beat(quality="Flat")] * 2, ("reject", "N", "N")),
        ([beat(), beat(quality=UNDETECTED, label="V")], ("accept", "N", "V")),
    ],
)
def test_a_strips_verdict_finding_and_label(beats, expected):
    strip = decide(summarise(pd.DataFrame(beats), BY_HAND), BY_HAND).iloc[0]
    assert (strip["verdict"], strip["finding"], strip["label"]) == expected


@pytest.mark.parametrize("seed", range(6))
def test_a_lower_tau_never_accepts_more(seed):
    table = raw(seed, 1000, strips=seed % 2)
    policy = fit_policy(table, CLASSES, ("S", "V"), TEMPERED).model_copy(update={"score": list(SCORES)[seed]})
    units = summarise(calibrate(table, policy), policy)
    taus = [None, *np.quantile(units[f"u_{policy.score}"], np.linspace(0, 1, 12))]
    accepted = np.array([decide(units, policy.model_copy(update={"tau": tau}))["verdict"] == "accept" for tau in taus])
    assert not accepted[0].any() and accepted[-1].any()
    assert (accepted[:-1] <= accepted[1:]).all()


@pytest.mark.parametrize("seed", range(4))
def test_row_order_changes_nothing(seed):
    table = raw(seed, strips=seed % 2)
    shuffled = table.sample(frac=1, random_state=seed)
    policy, again = (fit_policy(rows, CLASSES, ("S", "V"), TEMPERED) for rows in (table, shuffled))
    assert policy.tau is not None and again.tau == pytest.approx(policy.tau, rel=1e-4)
    assert (again.score, again.novel, again.offsets) == (policy.score, policy.novel, policy.offsets)
    first, second = (
        decide(summarise(calibrate(rows, policy), policy), policy).sort_index() for rows in (table, shuffled)
    )
    pd.testing.assert_frame_equal(first, second)


def test_on_fresh_cases_the_probabilities_rejections_and_rule_out_sets_are_as_stated():
    policy = fit_policy(raw(0, 20_000), CLASSES, ("S", "V"), PLAIN)
    fresh = decide(calibrate(raw(1, 40_000), policy), policy)
    assert fresh[["p_N", "p_S", "p_V"]].mean().tolist() == pytest.approx(SHARES, abs=0.005)
    assert (fresh["verdict"] == "reject").mean() == pytest.approx(0.01, abs=0.003)
    for name, least in zip(CLASSES, policy.rule_out, strict=True):
        assert (fresh[f"p_{name}"][holds(fresh, name)] >= least).mean() >= 0.93 and 0 < least <= 0.1


def test_a_clinics_prevalence_moves_the_probabilities_and_tau_but_not_the_findings():
    table = raw(0, 20_000)
    policy = fit_policy(table, CLASSES, ("S", "V"), PLAIN)
    revised = revise(policy, table, prevalence={"N": 40, "S": 30, "V": 30})
    before, after = calibrate(table, policy), calibrate(table, revised)
    odds = (after["p_S"] / after["p_N"]) / (before["p_S"] / before["p_N"])
    np.testing.assert_allclose(odds, 0.75 * policy.prevalence[0] / policy.prevalence[1])
    assert (before["finding"] == after["finding"]).all() and revised.tau != policy.tau
    with pytest.raises(InputError, match="each of N, S, V"):
        revise(policy, table, prevalence={"N": 1, "S": 0, "V": 1})


def test_the_papers_rule_takes_the_largest_alpha_and_its_entropy():
    table = raw(0).assign(novelty=0.0)
    policy = revise(fit_policy(table, CLASSES, ("S", "V"), TEMPERED), table, papers_rule=True)
    decided = decide(calibrate(table, policy), policy)
    assert (decided["finding"].cat.codes == table.filter(like="alpha_").to_numpy().argmax(1)).all()
    assert ((decided["verdict"] == "refer") == (decided["u_entropy"] > policy.tau)).all()


def test_a_rare_finding_that_is_usually_wrong_is_never_accepted():
    table = raw(0)
    confident = table.index[table["alpha_S"] > 90]
    table.loc[confident[: len(confident) * 3 // 5], "label"] = "V"
    table.loc[confident, ["alpha_S", "alpha_V"]] = 1e4, 1e-6
    table = pd.concat([table, raw(1, 20_000).query("label != 'S' and alpha_S < 1")], ignore_index=True)
    policy = fit_policy(table, CLASSES, ("S", "V"), PLAIN)
    sure = decide(pd.DataFrame([beat("S", 0.0), beat("V", 0.0)]), policy.model_copy(update={"tau": 0.1}))
    assert (policy.unreliable, list(sure["verdict"])) == (("S",), ["refer", "accept"])


def test_the_exact_limit_is_clopper_pearsons_and_needs_59_cases():
    assert binomial_limit(np.array(3), np.array(200)) == pytest.approx(
        binomtest(3, 200, alternative="less").proportion_ci().high
    )
    assert FEWEST_SERIOUS == 59 and binomial_limit(np.array(0), np.array(59)) <= 0.05 < binomial_limit(
        np.array(0), np.array(58)
    )


def test_where_no_threshold_qualifies_the_reason_is_given():
    table = clinic(np.random.default_rng(0), 2000, 1)
    few_serious = pd.concat([table[table["label"] == "well"], table[table["label"] == "ill"][:58]])
    chance = table.assign(label=table["label"].to_numpy()[::-1])
    for rows, why in (
        (table[:100], "needs 150"),
        (few_serious, "needs 59"),
        (table.assign(group=table["group"] % 4), "4 patients"),
        (chance, "surest"),
    ):
        bound = choose_threshold(rows, POLICY, tuned=False)
        assert bound.tau is None and why in bound.why_not


def test_only_independent_rows_that_tuned_nothing_give_an_exact_bound():
    rng = np.random.default_rng(0)
    cases = ((clinic(rng, 1000, 1), False), (clinic(rng, 1000, 1), True), (clinic(rng, 20, 50), False))
    assert [choose_threshold(rows, POLICY, tuned).exact for rows, tuned in cases] == [True, False, False]


@pytest.mark.parametrize(("patients", "each", "spread"), [(1000, 1, 0), (21, 60, 0.3)])
def test_the_bound_holds_in_simulation_while_accepting_half(patients, each, spread):
    broken, accepted = trial(300, patients, each, spread=spread)
    assert broken <= 0.05 and accepted >= 0.5


def test_the_bound_holds_when_some_lesions_are_photographed_again():
    broken, accepted = trial(300, 750, 1, draw=lesions)
    assert broken <= 0.05 and accepted >= 0.5


def test_the_bound_does_not_hold_when_a_rare_patient_fails_confidently():
    # A limit that the docs state: 21 patients often include none of the 4% who are always, and surely, misread.
    broken, _ = trial(300, 21, 60, spread=0.15, fooled=0.04)
    assert 0.3 < broken < 0.5

"""The metric learner's maths, against torch.distributions and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from torch.distributions import LowRankMultivariateNormal, kl_divergence

from uqcore.data.episodes import draw
from uqcore.fewshot.contestants import CONTESTANTS, contestants
from uqcore.methods import priors
from uqcore.methods.baselines import logistic_weights
from uqcore.methods.prototypes import Prior, elbo, infer


def episode(sizes=(5, 5, 1), features=384, apart=1.0, queries=40, seed=0):
    generator = torch.Generator().manual_seed(seed)
    centres = apart * torch.randn(len(sizes), features, generator=generator)
    label, asked = (
        torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes)),
        torch.arange(len(sizes)).repeat(queries),
    )
    support, query = (
        3 + centres[each] + torch.randn(len(each), features, generator=generator) for each in (label, asked)
    )
    return support[None], torch.eye(len(sizes))[label][None], query[None], asked


def gaussians(found, widened):
    """N(μ, widened × S) for each class, in the features' own units."""
    factor = found.spread[0].T * (found.weights[0, :, :, None] * found.factors[0]).mT
    widened = widened[0, :, None]
    return LowRankMultivariateNormal(
        found.centre[0] + found.means[0] * found.spread[0],
        factor * widened[..., None].sqrt(),
        widened * found.spread[0] ** 2,
    )


def learner():
    return contestants(["bayesian"], priors.shipped())["bayesian"]


@torch.no_grad()
def test_with_light_tails_the_density_is_that_of_a_low_rank_gaussian_with_both_covariances():
    support, member, query, _ = episode(features=20)
    found = infer(support, member, Prior())
    found = replace(found, beliefs=found.beliefs._replace(tails=torch.tensor([25.0])))
    ours = found.log_density(found.distances(query), torch.tensor(20.0))[0]
    oracle = gaussians(found, 1 + found.unsure).log_prob(query[0, :, None])
    torch.testing.assert_close(ours - ours[:, :1], oracle - oracle[:, :1], atol=0.01, rtol=1e-3)


@torch.no_grad()
def test_the_sampled_elbo_is_the_oracles_and_the_closed_form_posterior_maximises_it():
    support, member, *_ = episode(features=6)
    found = infer(support.expand(20_000, -1, -1), member.expand(20_000, -1, -1), Prior())

    def sampled(prototypes):
        torch.manual_seed(0)
        return elbo(prototypes, support.expand(20_000, -1, -1), member.expand(20_000, -1, -1)).mean().item()

    prior = gaussians(replace(found, means=0 * found.means), found.unsure[:, -1:].expand(-1, 4))
    likelihood = gaussians(found, torch.ones(1, 4)).log_prob(support[0, :, None]) - 3 * found.unsure[0]
    exact = (member[0] * likelihood[:, :3]).sum() - kl_divergence(gaussians(found, found.unsure), prior).sum()
    assert sampled(found) == pytest.approx(exact.item() / 66 + np.log(2 * np.pi) / 2, abs=0.003)
    for changed in (
        replace(found, means=0.8 * found.means),
        replace(found, means=1.2 * found.means),
        replace(found, unsure=found.unsure * torch.tensor([2, 2, 2, 1])),
        replace(found, unsure=found.unsure * torch.tensor([0.5, 0.5, 0.5, 1])),
    ):
        assert sampled(changed) < sampled(found)


@pytest.mark.parametrize("apart", [0.7, 1, 10])
@torch.no_grad()
def test_a_class_with_one_example_keeps_its_own_cases(apart):
    support, member, query, asked = episode(apart=apart)
    answer = learner()({"embedding": support}, member, {"embedding": query})
    assert answer.logits.isfinite().all() and answer.none.isfinite().all()
    assert (answer.logits[0].argmax(1) == asked).all()


@torch.no_grad()
def test_a_prototype_is_surer_with_more_examples():
    support, member, *_ = episode((1, 3, 10))
    unsure = infer(support, member, Prior()).unsure[0]
    assert unsure[3] > unsure[0] > unsure[1] > unsure[2]


@pytest.mark.parametrize("name", CONTESTANTS)
@pytest.mark.parametrize(("sizes", "features"), [((1, 1), 1), ((1, 1, 1), 2000), ((200, 200), 3), ((4, 4), 30)])
def test_every_method_stays_finite_with_missing_cells_and_constant_columns(name, sizes, features):
    support, member, query, asked = episode(sizes, features, queries=3)
    if features > 2:
        support[..., 0], support[:, 0, 1], query[:, 0], query[:, 1, 2] = 1, torch.nan, torch.nan, torch.nan
    method = contestants([name], priors.shipped())[name]
    loss = method.loss({"columns": support}, member, {"columns": query}, asked)
    loss.backward()
    assert loss.isfinite() and all(each.grad.isfinite().all() for each in method.parameters() if each.grad is not None)


@torch.no_grad()
def test_a_missing_part_adds_no_evidence():
    support, member, query, _ = episode((4, 4, 4), 40)
    parts = {"embedding": support[..., :30], "columns": support[..., 30:]}
    both = learner()(parts, member, {"embedding": query[..., :30], "columns": query[..., 30:] * torch.nan})
    alone = learner()({"embedding": parts["embedding"]}, member, {"embedding": query[..., :30]})
    torch.testing.assert_close(both.logits, alone.logits)


def test_the_joint_loss_reaches_whatever_made_the_features():
    support, member, query, asked = episode((3, 3), 10, apart=0.3)
    encoder = torch.nn.Linear(10, 8)
    learner().loss({"embedding": encoder(support)}, member, {"embedding": encoder(query)}, asked).backward()
    assert encoder.weight.grad.abs().min() > 0


def test_the_linear_probe_is_logistic_regression():
    support, member, query, _ = episode((5, 5, 5), 30, apart=0.3)
    support, query = (support - 3) / 30**0.5, (query - 3) / 30**0.5
    ours = (query @ support.mT @ logistic_weights(support @ support.mT, member, torch.tensor(0.1))).softmax(2)
    oracle = LogisticRegression(alpha=0.1, fit_intercept=False, tol=1e-8).fit(support[0].double(), member[0].argmax(1))
    np.testing.assert_allclose(ours[0], oracle.predict_proba(query[0]), atol=2e-3)


def test_no_patient_is_on_both_sides_of_an_episode_even_with_two_diseases():
    rng = np.random.default_rng(0)
    label, group = np.repeat(np.arange(7), [40, 40, 40, 40, 40, 7, 3]), rng.integers(60, size=210)
    for batch in draw(label, group, 5, 5, [20] * 30, rng):
        assert (label[batch.support] == batch.classes[..., None]).all() and 6 not in batch.classes
        assert (label[batch.query] == batch.classes[..., None]).all()
        for classes, support, query, strangers in zip(*vars(batch).values(), strict=True):
            assert len(set(support.ravel())) == 25 and label[strangers[0]] not in classes
            assert not set(group[support].ravel()) & {*group[query].ravel(), *group[strangers]}

import numpy as np
import pytest
import torch
from torch.distributions import Categorical, Dirichlet, kl_divergence

from uqcore.methods.evidential import ClassBalancedLoss, EvidentialHead, dirichlet_kl, levelled
from uqcore.triage.uncertainty import of_dirichlet


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_loss_is_what_torch_distributions_give():
    prior = torch.tensor([0.5, 1.0, 1.5], dtype=torch.float64)
    alpha = prior + 20 * torch.rand(6, 3, dtype=torch.float64)
    labels = torch.tensor([0, 0, 0, 0, 2, 2])
    draws = Dirichlet(alpha).sample((200_000,))
    each = -draws.log().mean(0)[range(6), labels] + 0.1 * kl_divergence(Dirichlet(alpha), Dirichlet(prior))
    towards_rarity = kl_divergence(Categorical(prior), Categorical(100 / torch.tensor([80.0, 15, 5])))
    expected = (each[:4].mean() + each[4:].mean()) / 2 + 0.3 * towards_rarity

    assert torch.allclose(dirichlet_kl(alpha, prior), kl_divergence(Dirichlet(alpha), Dirichlet(prior)))
    assert ClassBalancedLoss([80, 15, 5], 0.1, 0.3)(alpha, prior, labels).item() == pytest.approx(
        float(expected), abs=2e-3
    )


@pytest.mark.parametrize("penalty", [0.01, 0.2])
def test_the_least_loss_is_at_the_prior_plus_the_balanced_posterior_over_lambda(penalty):
    # Two inputs. The first has 30 of class 0's 40 rows and 1 of class 1's 4: balanced, q = (3/4, 1/4).
    which, labels = torch.tensor([0] * 30 + [1] * 10 + [0] + [1] * 3), torch.tensor([0] * 40 + [1] * 4)
    prior, loss = torch.tensor([0.4, 1.6], dtype=torch.float64), ClassBalancedLoss([40, 4], penalty)
    logs = torch.zeros(2, 2, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [logs], max_iter=500, tolerance_grad=1e-12, tolerance_change=1e-15, line_search_fn="strong_wolfe"
    )

    def closure():
        optimiser.zero_grad()
        value = loss((prior + logs.exp())[which], prior, labels)
        value.backward()
        return value

    optimiser.step(closure)
    assert torch.allclose(
        logs.exp(), torch.tensor([[0.75, 0.25], [0.25, 0.75]], dtype=torch.float64) / penalty, rtol=1e-3
    )


def test_the_prior_sums_to_the_number_of_classes_and_is_drawn_to_the_rare_ones():
    head, loss = EvidentialHead(1, 3), ClassBalancedLoss([60, 30, 10], prior_penalty=1000)
    optimiser = torch.optim.Adam([head.prior_logits], 0.05)
    for _ in range(300):
        optimiser.zero_grad()
        loss(head(torch.zeros(3, 1)), head.prior, torch.arange(3)).backward()
        optimiser.step()
    assert head.prior.tolist() == pytest.approx([1 / 3, 2 / 3, 2], abs=0.01)


@pytest.mark.parametrize("kind", [torch.float32, torch.bfloat16])
def test_huge_logits_leave_the_loss_and_gradients_finite(kind):
    logits = torch.tensor([[1e4, -1e4, 0], [-1e4, -1e4, -1e4], [1e4, 1e4, 1e4]], dtype=kind, requires_grad=True)
    loss = ClassBalancedLoss([5, 5, 5])(1 + levelled(logits).exp(), torch.ones(3), torch.tensor([1, 0, 2]))
    loss.backward()
    assert loss.isfinite() and logits.grad.isfinite().all()


def test_it_learns_64_classes():
    centres, head, loss = torch.randn(64, 32), EvidentialHead(32, 64), ClassBalancedLoss([10] * 64)
    optimiser = torch.optim.Adam(head.parameters(), 0.03)
    for _ in range(200):
        labels = torch.randint(64, (128,))
        optimiser.zero_grad()
        loss(head(centres[labels] + 0.1 * torch.randn(128, 32)), head.prior, labels).backward()
        optimiser.step()
    assert (head(centres).argmax(1) == torch.arange(64)).all()


@pytest.mark.parametrize("arguments", [([5],), ([5, 0],), ([5, 5], 0), ([5, 5], 0.1, -1)])
def test_bad_arguments_are_refused_at_once(arguments):
    with pytest.raises(ValueError):
        ClassBalancedLoss(*arguments)


def test_each_uncertainty_measure_is_what_its_name_says():
    alpha = torch.tensor([[0.3, 0.5, 2.2], [1, 1, 1], [40, 3, 1], [2000, 2000, 1]], dtype=torch.float64)
    measures = of_dirichlet(alpha.numpy())
    expected = Categorical(Dirichlet(alpha).sample((200_000,))).entropy().mean(0).numpy()
    np.testing.assert_allclose(measures["differential_entropy"], Dirichlet(alpha).entropy())
    np.testing.assert_allclose(measures["entropy"], Categorical(alpha).entropy())
    np.testing.assert_allclose(measures["expected_entropy"], expected, atol=2e-3)
    np.testing.assert_allclose(
        measures["mutual_information"], Categorical(alpha).entropy().numpy() - expected, atol=2e-3
    )
    np.testing.assert_allclose(measures["vacuity"], [1, 1, 3 / 44, 3 / 4001])

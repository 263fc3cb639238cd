"""I-EDL (Deng et al. 2023): a squared error weighted by the Dirichlet's Fisher information."""

import torch
from torch import Tensor
from torch.nn import functional

from uqcore.methods.base import Stage
from uqcore.methods.evidential import ClassBalancedLoss, dirichlet_kl

_ANNEALING_EPOCHS = 10


class FisherLoss(ClassBalancedLoss):
    """`evidence_penalty` is λ₁, the weight of log|I|. With pooling and a learnt prior it is Xia et al.'s "Ours+I"."""

    def each(self, alpha: Tensor, prior: Tensor, labels: Tensor, stage: Stage) -> Tensor:
        device = alpha.device
        if device.type == "mps":  # It has no float64, in which alone 1 − Σ ψ₁(α₀)/ψ₁(α) stays positive.
            alpha, prior, labels = alpha.cpu(), prior.cpu(), labels.cpu()
        alpha, prior = alpha.double(), prior.double()
        truth, total = functional.one_hot(labels, alpha.shape[1]), alpha.sum(1, keepdim=True)
        mean, trigamma = alpha / total, torch.polygamma(1, alpha)
        error = (trigamma * ((truth - mean).square() + mean * (1 - mean) / (total + 1))).sum(1)
        information = trigamma.log().sum(1) + (-(torch.polygamma(1, total) / trigamma).sum(1)).log1p()
        misleading = dirichlet_kl(torch.where(truth.bool(), prior, alpha), prior)
        each = error - self.evidence_penalty * information + min(1, stage.epochs / _ANNEALING_EPOCHS) * misleading
        return each.float().to(device)

"""Looking into a few-shot model: its prototypes, a case's nearest examples, and examples that look mislabelled."""

from typing import cast

import numpy as np
import torch

from uqcore.methods.metric import PrototypeHead, has
from uqcore.model import Model
from uqcore.predictor import unit_means
from uqcore.records import Case, Layout


def features_of(model: Model, case: Case, segment: int) -> torch.Tensor:
    """(1, features), as the head reads them."""
    network = model.predictor.network
    if model.card.recipe.pooled:
        features = unit_means(network.embed(case.inputs), case.segments)[segment : segment + 1]
    else:
        features = network.embed({name: values[segment : segment + 1] for name, values in case.inputs.items()})
    return torch.tensor(features, device=network.device)


@torch.no_grad()
def layout(head: PrototypeHead, kind: str, shots: int | None = None, case: torch.Tensor | None = None) -> Layout:
    """With only the first `shots` examples of each class in use. The plane is the same for any number."""
    whole, part, label = head.inferred[kind], head.split(head.support)[kind], head.member.argmax(1)
    # The means come first, and the examples' own spread gives a second axis where two classes give only one.
    directions = torch.cat(
        [whole.means[0] / (whole.means.norm() + 1e-9), whole.factors[0] / (30 * whole.factors.norm() + 1e-9)]
    )
    axes = torch.linalg.svd(directions, full_matrices=False).Vh[:2]
    axes = torch.nn.functional.pad(axes, (0, 0, 0, 2 - len(axes))) / whole.spread[0]

    def placed(values: torch.Tensor) -> np.ndarray:
        return ((values - whole.centre[0]).nan_to_num() @ axes.T).cpu().numpy()

    rank = (head.member > 0).cumsum(0).gather(1, label[:, None])
    used = (rank <= (shots or len(label))) & has(part)[0]
    own = head.learner.prototypes({kind: part}, (head.member * used)[None])[kind]
    scaled = axes * own.spread[0]
    low_rank = own.weights[0, :-1, :, None] * (own.factors[0] @ scaled.T)
    given = None if case is None else head.split(case)[kind]
    return Layout(
        np.where(used.cpu().numpy(), placed(part[0]), np.nan),
        label.cpu().numpy(),
        placed(own.centre[0] + own.means[0, :-1] * own.spread[0]),
        ((scaled @ scaled.T + low_rank.mT @ low_rank) / own.scale).cpu().numpy(),
        own.unsure[0, :-1].cpu().numpy(),
        placed(given[0])[0] if given is not None and has(given).all() else None,
    )


@torch.no_grad()
def nearest(model: Model, features: torch.Tensor, count: int = 3) -> list[tuple[int, str]]:
    """The position and class of the examples most like a case, in the parts that both have."""
    head = cast(PrototypeHead, model.predictor.network.head)
    apart = []
    for kind, part in head.split(head.support).items():
        distance = ((part - head.split(features)[kind]) / head.inferred[kind].spread)[0].square().nanmean(1)
        apart.append(distance / distance.nanmedian())
    order = torch.stack(apart).nanmean(0).nan_to_num(torch.inf).argsort()[:count].tolist()
    return [(position, model.policy.classes[int(head.member[position].argmax())]) for position in order]


def mislabelled(held_out: np.ndarray, label: np.ndarray) -> list[tuple[int, int, float]]:
    """(example, the class that the others would give it, its probability), where its own is ten times less likely."""
    own, best = held_out[np.arange(len(label)), label], np.nan_to_num(held_out).argmax(1)
    odds = held_out[np.arange(len(label)), best] / np.maximum(own, 1e-12)
    suspects = [row for row in np.argsort(-np.nan_to_num(odds)) if odds[row] > 10 and held_out[row, best[row]] > 0.5]
    return [(int(row), int(best[row]), float(held_out[row, best[row]])) for row in suspects]

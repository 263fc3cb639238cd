"""Saliency by Captum: plain gradients, Integrated Gradients and Grad-CAM."""

import copy
import math
from collections.abc import Callable, Mapping
from typing import cast

import numpy as np
import torch
from torch import Tensor
lazy from captum.attr import IntegratedGradients, LayerAttribution, LayerGradCam, Saliency

from uqcore.encoders.devices import enough_memory
from uqcore.methods.network import FEATURES, Network
from uqcore.model import Model
from uqcore.predictor import unit_means
from uqcore.records import Case, InputError

METHODS = {"gradient": "Gradient", "integrated": "Integrated Gradients", "grad-cam": "Grad-CAM"}
_STEPS = 16


@enough_memory("a saliency map")
def saliency(model: Model, case: Case, segment: int, class_id: str | None, method: str = "gradient") -> np.ndarray:
    """How much each place of one segment bears on a class's log odds, or with `class_id=None` on the uncertainty.

    The map is never negative, and has the shape of the input less its channels: (time,), (height, width),
    (bands, frames) or (frames, height, width). Gradients give size without direction; the other two, what speaks for
    the target.
    """
    if method not in METHODS:
        raise InputError(f"Saliency takes a method of {', '.join(METHODS)}.")
    if "signal" not in case.parts:
        raise InputError("This case has no picture or signal to draw a map on. Use `column_saliency`.")
    # Grad-CAM hooks into the network, which other threads may be using.
    network = copy.deepcopy(model.predictor.network) if method == "grad-cam" else model.predictor.network
    encoder, inputs = network.encoder, network.tensors(case.inputs, slice(segment, segment + 1))
    explained = inputs[encoder.explained].float().requires_grad_()
    target = _target(model, network, inputs, encoder.explained, class_id, _context(model, case, segment))

    if method == "grad-cam":
        coarse = cast(Tensor, LayerGradCam(target, encoder.last_stage()).attribute(explained, relu_attributions=True))
        if coarse.ndim < min(explained.ndim, 4):  # A plain transformer's tokens, after those that have no place.
            side = math.isqrt(coarse.shape[2])
            coarse = coarse[..., -side * side :].unflatten(2, (side, side))
        size = tuple(explained.shape[2 - coarse.ndim :])
        found = LayerAttribution.interpolate(coarse, size, "linear" if coarse.ndim == 3 else "bilinear")
        found = found.reshape(explained.shape[2:])
    elif method == "integrated":
        steps = IntegratedGradients(target).attribute(
            explained, encoder.baseline(inputs), n_steps=_STEPS, internal_batch_size=1 if explained.ndim > 4 else 8
        )
        found = steps[0].sum(0).clamp(min=0)
    else:
        found = Saliency(target).attribute(explained)[0, : encoder.own_channels].amax(0)
    return found.detach().nan_to_num().cpu().numpy()


def column_saliency(model: Model, case: Case, class_id: str | None) -> dict[str, float]:
    """What each filled column adds to a class's log odds, against the examples' average (Integrated Gradients)."""
    network, columns = model.predictor.network, model.card.recipe.columns
    if not columns:
        raise InputError("This model takes no clinical columns.")
    features = torch.tensor(
        network.embed({name: values[:1] for name, values in case.inputs.items()}), device=network.device
    )
    widths = [column.width for column in columns]
    average = torch.cat([features[:, : -sum(widths)], 0 * features[:, -sum(widths) :]], 1)
    target = _target(model, network, {}, FEATURES, class_id, None)
    found = IntegratedGradients(target).attribute(features.requires_grad_(), average, n_steps=_STEPS)[0, -sum(widths) :]
    sums = [each.sum().item() for each in found.split(widths)]
    return {column.name: value for column, value in zip(columns, sums, strict=True) if not math.isnan(value)}


def _context(model: Model, case: Case, segment: int) -> tuple[float, Tensor] | None:
    """Where a unit is judged by its mean: this segment's share of it, and what the others add."""
    if not model.card.recipe.pooled:
        return None
    network, own = model.predictor.network, (case.segments["unit"] == case.segments["unit"].iat[segment]).to_numpy()
    features = network.embed({name: values[own] for name, values in case.inputs.items()})
    rest = unit_means(features, case.segments[own])[0] - features[own[:segment].sum()] / own.sum()
    return 1 / own.sum(), torch.tensor(rest, dtype=torch.float32, device=network.device)


def _target(
    model: Model,
    network: Network,
    inputs: Mapping[str, Tensor],
    explained: str,
    class_id: str | None,
    context: tuple[float, Tensor] | None,
) -> Callable[[Tensor], Tensor]:
    classes = model.policy.classes
    if class_id not in (*classes, None):
        raise InputError(f"Saliency takes a class of {', '.join(classes)}, or None for the uncertainty.")
    own = torch.tensor([name == class_id for name in classes], device=network.device)

    def target(changed: Tensor) -> Tensor:
        given = {name: values.expand(len(changed), *values.shape[1:]) for name, values in inputs.items()}
        given[explained] = changed
        output = network({FEATURES: context[0] * network.encoder(given)[0] + context[1]} if context else given)
        each = output.logits.log_softmax(2) if output.alpha is None else output.alpha.log()
        logs = each.logsumexp(0).log_softmax(1)
        if class_id is None:
            return -(logs.exp() * logs).sum(1)
        return logs[:, own].logsumexp(1) - logs[:, ~own].logsumexp(1)

    return target

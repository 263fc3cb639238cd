"""A recipe's encoder and head, joined."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from uqcore.encoders import make_encoder
from uqcore.encoders.backbone import Backbone
from uqcore.encoders.base import Encoder
from uqcore.encoders.devices import enough_memory
from uqcore.encoders.neck import Neck
from uqcore.encoders.speed import reuse_freed_memory
from uqcore.methods import method
from uqcore.methods.base import Head
from uqcore.methods.evidential import EvidentialHead
from uqcore.methods.metric import PrototypeHead
from uqcore.methods.probe import Probe
from uqcore.records import Output, Recipe

FEATURES = "features"
"""An input of this name is what the encoder would give, so that a frozen one need run only once."""
_BATCH_VALUES = 1_200_000
"""Input values in a batch at prediction, which is about 8 pictures."""


class Predicted(NamedTuple):
    """An Output as arrays with one row a segment, with the members averaged."""

    alpha: np.ndarray | None
    logits: np.ndarray
    embedding: np.ndarray
    extras: dict[str, np.ndarray]

    def of(self, rows: slice) -> Predicted:
        extras = {name: values[rows] for name, values in self.extras.items()}
        return Predicted(
            None if self.alpha is None else self.alpha[rows], self.logits[rows], self.embedding[rows], extras
        )


class Network(nn.Module):
    """Named tensors → Output, from one or more members that are trained side by side."""

    def __init__(self, recipe: Recipe, classes: int, pretrained: bool = False) -> None:
        super().__init__()
        reuse_freed_memory()
        row, frozen = method(recipe.method), recipe.trunk == "frozen"
        members = max(recipe.members, row.members)
        self.encoders = nn.ModuleList(make_encoder(recipe, pretrained) for _ in range(1 if frozen else members))
        necked = recipe.trunk != "own" and not row.episodic
        self.necks = nn.ModuleList(Neck(self.encoder.features) for _ in range(members * necked))
        parts = {"embedding": Neck.features} if necked else self.encoder.parts
        self.heads = nn.ModuleList(row.head(parts, classes) for _ in range(members))
        self.probe: Probe | None = None
        if frozen:
            self.encoders.requires_grad_(False)

    @property
    def encoder(self) -> Encoder:
        return cast(Encoder, self.encoders[0])

    @property
    def head(self) -> Head:
        return cast(Head, self.heads[0])

    @property
    def device(self) -> torch.device:
        return next(self.heads.parameters()).device

    def encode(self, inputs: Mapping[str, Tensor]) -> tuple[list[Tensor], Tensor]:
        """What each head reads, and the embedding."""
        pairs = [(inputs[FEATURES],) * 2] if FEATURES in inputs else [encoder(inputs) for encoder in self.encoders]
        features = [pairs[index % len(pairs)][0] for index in range(len(self.heads))]
        if not self.necks:
            return features, pairs[0][1]
        necks = cast(list[Neck], self.necks)
        return [neck(each) for neck, each in zip(necks, features, strict=True)], necks[0].standardised(features[0])

    def forward(self, inputs: Mapping[str, Tensor]) -> Output:
        features, embedding = self.encode(inputs)
        readings = [cast(Head, head).read(each) for head, each in zip(self.heads, features, strict=True)]
        logits = torch.cat([reading.logits for reading in readings])
        if self.probe:
            logits = self.probe.revise(logits, embedding)
        if readings[0].alpha is None:
            return Output(logits, None, embedding, readings[0].extras)
        priors = torch.stack([cast(EvidentialHead, head).prior for head in self.heads])
        return Output(logits, priors[:, None] + logits.exp(), embedding)

    def settled(self) -> Network:
        """Ready to predict, and no longer to train."""
        self.eval().requires_grad_(False)
        for module in self.modules():
            if isinstance(module, Backbone) or (isinstance(module, PrototypeHead) and len(module.support)):
                module.settle()
        return self

    def tensors(self, inputs: Mapping[str, np.ndarray], rows: slice | np.ndarray) -> dict[str, Tensor]:
        """Those rows of the inputs, on this network's device."""
        return {name: torch.tensor(values[rows], device=self.device) for name, values in inputs.items()}

    def batches(self, inputs: Mapping[str, np.ndarray]) -> Iterator[dict[str, Tensor]]:
        largest = max(inputs.values(), key=np.size)
        batch = int(np.clip(_BATCH_VALUES // largest[0].size, 1, 512))
        return (self.tensors(inputs, slice(first, first + batch)) for first in range(0, len(largest), batch))

    def embed(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        """The first encoder's features (segments, features)."""
        with torch.inference_mode(), enough_memory():
            found = [each[FEATURES] if FEATURES in each else self.encoder(each)[0] for each in self.batches(inputs)]
            return torch.cat(found).cpu().numpy()

    def predict(self, inputs: Mapping[str, np.ndarray]) -> Predicted:
        with torch.inference_mode(), enough_memory():
            parts = [_merged(self(batch)) for batch in self.batches(inputs)]
            found = {name: torch.cat([part[name] for part in parts]).cpu().numpy() for name in parts[0]}
        return Predicted(found.pop("alpha", None), found.pop("logits"), found.pop("embedding"), found)


def _merged(output: Output) -> dict[str, Tensor]:
    """Evidential members average their α, and softmax members their probabilities."""
    merged = {"embedding": output.embedding, **output.extras}
    if output.alpha is not None:
        return merged | {"alpha": output.alpha.mean(0), "logits": output.logits.mean(0)}
    each = output.logits.log_softmax(2)
    merged["logits"] = each.logsumexp(0) - math.log(len(each))
    if len(each) > 1:
        merged["u_expected_entropy"] = torch.special.entr(each.exp()).sum(2).mean(0)
        merged["u_mutual_information"] = (
            torch.special.entr(merged["logits"].exp()).sum(1) - merged["u_expected_entropy"]
        )
    return merged

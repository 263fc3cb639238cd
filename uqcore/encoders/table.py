"""Clinical columns, alone and beside a picture or a video."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from uqcore.encoders.base import Encoder
from uqcore.records import Recipe


class TableEncoder(Encoder):
    """`columns` (batch, features) are their own embedding, and stay NaN where missing."""

    explained = "columns"

    def __init__(self, recipe: Recipe, pretrained: bool) -> None:
        super().__init__(recipe, pretrained)
        self.features = sum(column.width for column in recipe.columns)

    @property
    def parts(self) -> dict[str, int]:
        return {"columns": self.features}

    def baseline(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """The examples' average."""
        return 0 * inputs["columns"]

    def forward(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        return inputs["columns"], inputs["columns"]


class FusedEncoder(Encoder):
    """A signal's features, NaN where it is not `present`, and then the columns."""

    def __init__(self, recipe: Recipe, signal: Encoder) -> None:
        super().__init__(recipe, False)
        self.signal, self.table = signal, TableEncoder(recipe, False)
        self.features, self.explained = signal.features + self.table.features, signal.explained

    @property
    def parts(self) -> dict[str, int]:
        return self.signal.parts | self.table.parts

    def baseline(self, inputs: Mapping[str, Tensor]) -> Tensor:
        return self.signal.baseline(inputs)

    def last_stage(self) -> nn.Module:
        return self.signal.last_stage()

    def forward(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        present, columns = inputs["present"], inputs["columns"]
        seen = columns.new_full((len(columns), self.signal.features), torch.nan)
        if present.any():
            seen[present] = self.signal({self.explained: inputs[self.explained][present]})[0]
        features = torch.cat([seen, columns], 1)
        return features, features

"""What every encoder offers."""

from collections.abc import Mapping

from torch import Tensor, nn

from uqcore.records import Recipe


class Encoder(nn.Module):
    """Named tensors → the features that the head reads, and the embedding in which novelty is measured."""

    features: int
    explained: str
    """The input that saliency is drawn on."""
    own_channels: int | None = None
    """How many of its channels are the segment's own, where the others are only there for comparison."""

    def __init__(self, recipe: Recipe, pretrained: bool) -> None:
        super().__init__()

    @property
    def parts(self) -> dict[str, int]:
        """How many of the features, in order, are an `embedding` and how many are `columns`."""
        return {"embedding": self.features}

    def baseline(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """The explained input with nothing in it to find."""
        raise NotImplementedError

    def last_stage(self) -> nn.Module:
        """The last layer that still has a place for each part of the input."""
        raise NotImplementedError

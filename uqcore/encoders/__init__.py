"""Named tensors → features and an embedding."""

from uqcore.encoders.audio import AudioEncoder
from uqcore.encoders.base import Encoder
from uqcore.encoders.beat import BeatEncoder
from uqcore.encoders.ecg import EcgEncoder
from uqcore.encoders.image import ImageEncoder
from uqcore.encoders.public import PublicImageEncoder, VideoEncoder
from uqcore.encoders.table import FusedEncoder, TableEncoder
from uqcore.records import Recipe

ENCODERS: dict[str, type[Encoder]] = {
    "ecg": EcgEncoder,
    "beats": BeatEncoder,
    "image": ImageEncoder,
    "audio": AudioEncoder,
    "video": VideoEncoder,
    "table": TableEncoder,
}
"""By the kind of case that they take."""
PUBLIC: dict[str, type[Encoder]] = {"image": PublicImageEncoder, "video": VideoEncoder}
"""Those that need no training."""


def is_public(recipe: Recipe) -> bool:
    return recipe.trunk != "own" and recipe.takes.partition("+")[0] in PUBLIC


def make_encoder(recipe: Recipe, pretrained: bool) -> Encoder:
    kind, _, joined = recipe.takes.partition("+")
    encoder = (PUBLIC if is_public(recipe) else ENCODERS)[kind](recipe, pretrained)
    return FusedEncoder(recipe, encoder) if joined else encoder

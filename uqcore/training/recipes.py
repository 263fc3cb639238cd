"""How a user's own data are learnt, for each kind of case."""

from uqcore import bundle
from uqcore.cases.modalities import modality
from uqcore.encoders import is_public, public
from uqcore.records import Column, InputError, Recipe

DEFAULTS = {
    "ecg": Recipe(
        takes="ecg",
        width=16,
        evidence_penalty=0.003,
        steps=1000,
        batch=256,
        learning_rate=5e-3,
        folds=3,
        variations=2,
        finding_serves="f1",
    ),
    "beats": Recipe(takes="beats", steps=800),
    "image": Recipe(
        takes="image",
        encoder="convnext_pico.d1_in1k",
        size=160,
        smallest=16,
        steps=600,
        batch=48,
        learning_rate=4e-4,
        clip=1.0,
        evidence_penalty=0.002,
        refit=False,
        probe=True,
        calibrated_on="evidence",
        novelty="gaussian",
    ),
    "audio": Recipe(
        takes="audio",
        encoder="convnext_atto.d2_in1k",
        steps=400,
        learning_rate=8e-4,
        clip=1.0,
        evidence_penalty=0.003,
        folds=3,
        variations=2,
        novelty="gaussian",
        sharing=0.5,
        finding_serves="sensitivity and specificity",
    ),
}
"""For a user's own manifest, by the kind of case. Any other kind is learnt on frozen features."""
FEW_SHOT_METHOD = "Method: Frenken, Bayesian uncertainty-aware metric learning for few-shot rare disease diagnosis."
_BORROWED = {"ecg": "ecg", "beats": "ecg-beat", "audio": "lung"}


def frozen(takes: str, columns: tuple[Column, ...] = (), encoder: str | None = None) -> Recipe:
    """On an encoder that is not trained: a public one for pictures and video, and otherwise a shipped model's."""
    recipe = Recipe(
        takes=takes, columns=columns, trunk="frozen", smallest=16, steps=400, learning_rate=2e-3, weight_decay=0.5
    )
    if is_public(recipe):
        name = encoder or public.SWIN
        return recipe.model_copy(update={"encoder": name, "revision": public.fetch(name).parent.name})
    if encoder:
        raise InputError(f"--encoder is for pictures and video here, and this model takes {modality(takes).takes}.")
    if takes not in _BORROWED:
        narrow = sum(column.width for column in columns) <= 300
        return recipe.model_copy(update={"novelty": "gaussian" if narrow else "neighbours"})
    lender = bundle.read_card(bundle.installed()[_BORROWED[takes]]).recipe
    kept = {name: getattr(lender, name) for name in ("encoder", "width", "finding_serves", "sharing")}
    return recipe.model_copy(update=kept | {"borrowed": _BORROWED[takes], "variations": int(takes == "audio")})


def borrowed_terms(recipe: Recipe) -> dict[str, object]:
    """The credits and licence that a model takes over with its encoder."""
    if recipe.borrowed:
        about = bundle.read_card(bundle.installed()[recipe.borrowed]).about
        return {
            "credits": (f"Encoder: the shipped model {recipe.borrowed}.", *about.credits[:1]),
            "licence": about.licence,
        }
    return {"credits": (f"Encoder: {recipe.encoder}, from timm.",) if recipe.encoder else ()}

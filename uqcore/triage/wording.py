"""Plain sentences about a verdict, shared by the command and the pages."""

from uqcore.cases.modalities import modality
from uqcore.records import Assessment, Card, Policy
from uqcore.triage.threshold import RISK

BADGES = {"accept": "✓ ACCEPT", "urgent": "▲ ACCEPT", "refer": "◇ REFER", "reject": "✕ REJECT"}


def look(result: Assessment, policy: Policy) -> str:
    """A key of BADGES. An accepted serious finding must never look reassuring."""
    return "urgent" if result.verdict == "accept" and result.finding in policy.serious else result.verdict


def chance(probability: float) -> str:
    """Never 0% or 100%, which no model can know."""
    return "under 1%" if probability < 0.005 else "over 99%" if probability >= 0.995 else f"{probability:.0%}"


def headline(result: Assessment, card: Card) -> str:
    """The finding. One that is not accepted is never stated as a fact, nor as reassurance."""
    if result.finding is None:
        return "This cannot be assessed"
    name = card.name_of(result.finding)
    if result.verdict == "refer" and (result.none_of_these or 0) > (card.policy.unfamiliar or 1):
        return "Probably none of these: a clinician must look"
    if result.finding in card.policy.serious:
        found = modality(card.recipe.takes).finding.format(name)
        return f"{found} {'found' if result.verdict == 'accept' else 'suspected: a clinician must look'}"
    return (card.about.none_found or name) if result.verdict == "accept" else "A clinician must look"


def counted(result: Assessment, card: Card) -> str:
    """How many segments were read, and the share with each serious finding."""
    count = int((result.segments["verdict"] != "reject").sum())
    if not result.shares or len(result.segments) == 1:
        return ""
    parts = [
        f"{round(share * count):,} as {card.name_within(name)} ({share:.1%})"
        for name, share in result.shares.items()
        if share and name in card.policy.serious
    ]
    read = f"{count:,} {modality(card.recipe.takes).segment}s read"
    return f"Of {read}, the model marks {', '.join(parts)}." if parts else f"{read}."


def differential(result: Assessment, card: Card, most: int = 5) -> str:
    """The classes in order, where a model ranks and does not decide."""
    if not card.few_shot or not result.probabilities:
        return ""
    ranked = sorted(result.probabilities.items(), key=lambda item: -item[1])[:most]
    listed = ", ".join(f"{card.name_of(name)} {chance(share)}" for name, share in ranked)
    return f"If it is one of these: {listed}. The chance that it is none of them: {chance(result.none_of_these or 0)}."


def not_ruled_out(result: Assessment, card: Card) -> str:
    others = [name for name in result.cannot_rule_out if name != result.finding and name in card.policy.serious]
    return (
        f"Cannot rule out: {'; '.join(card.name_within(name) for name in others)}." if others and result.finding else ""
    )


def bound_in_words(card: Card, policy: Policy) -> str:
    bound = policy.bound
    if bound.tau is None:
        return f"No threshold qualifies, so by default every case is referred: {bound.why_not}."
    unit = modality(card.recipe.takes).unit
    source = f"{bound.patients:,} {f'{unit}s' if bound.patients == bound.cases else card.about.groups}"
    source += " of one patient, for whom alone it holds" * card.about.one_patient
    basis = f"shown on {source}" if bound.exact else f"estimated from {source}, not guaranteed"
    return (
        f"Up to τ = {bound.tau:.3g}, at most {RISK:.0%} of accepted {unit}s are wrong, and at most {RISK:.0%} of "
        f"serious ones are accepted as harmless: {basis}."
    )

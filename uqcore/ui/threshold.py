"""The τ slider, and the settings that decide what τ means."""

import streamlit as st

from uqcore.records import Policy
from uqcore.triage.uncertainty import SCORES, offered
from uqcore.triage.wording import bound_in_words
from uqcore.ui import text
from uqcore.ui.models import Chosen, Rule, open_model

_REFER_ALL = "refer all"


def slider(chosen: Chosen) -> Policy:
    """The model's policy at the τ that the user has set. Each model and rule keeps its own."""
    policy, key = chosen.model.policy, f"tau:{chosen.name}:{hash(chosen.rule)}:{chosen.model.card.weights_sha256}"
    stops = {_REFER_ALL if tau is None else f"{tau:.3g}": tau for tau in chosen.stops}
    default = next(label for label, tau in stops.items() if tau == policy.bound.tau)
    # A widget's own state does not outlive its page, so the choice is kept beside it and starts the next widget.
    chosen_before, resets = st.session_state.get(key, (default, 0))
    label = st.select_slider(
        "Threshold τ: further right accepts more",
        list(stops),
        chosen_before,
        key=f"{key}:{resets}",
        help=f"A finding is accepted only if its uncertainty, here {SCORES[policy.score]}, is at most τ.",
    )
    st.session_state[key] = label, resets
    tau = stops[label]
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.button(
            "Reset", disabled=label == default, on_click=lambda: st.session_state.update({key: (default, resets + 1)})
        )
        if label == default:
            text.small("The default." if tau is not None else "No threshold qualifies.")
        elif tau is not None and (policy.bound.tau is None or tau > policy.bound.tau):
            text.small("⚠ Past the default: no bound shown.")
        else:
            text.small("Stricter than the default.")
    return policy.model_copy(update={"tau": tau})


def changes(chosen: Chosen) -> str:
    """How the user has changed the model's rule, or empty."""
    rule, score = chosen.rule, SCORES[chosen.model.policy.score]
    changed = {"the papers' rule": rule.papers_rule, score.lower(): rule.score, "your prevalence": rule.prevalence}
    using = ", ".join(name for name, applies in changed.items() if applies)
    return f"Using {using}" if using else ""


def bound(chosen: Chosen) -> str:
    return ". ".join(filter(None, [changes(chosen), bound_in_words(chosen.model.card, chosen.model.policy)]))


def rule_controls(name: str) -> None:
    """Sets the rule under which `open_model` then gives that model, on every page."""
    model = open_model(name, Rule()).model
    card = model.card
    shipped = card.policy
    papers_rule = st.toggle(
        "The papers' own rule",
        key=f"papers:{name}",
        help="The finding is the largest α, and is referred when its entropy exceeds τ. Quality checks still apply.",
        persist_state="session",
    )
    scores = list(offered(model.heldout))
    own = "entropy" if papers_rule else shipped.score
    score = st.selectbox(
        "Uncertainty score",
        scores,
        scores.index(own),
        SCORES.__getitem__,
        key=f"score:{name}:{papers_rule}",
        persist_state="session",
    )
    prevalence = None
    if st.toggle(
        "My own prevalence",
        key=f"own:{name}",
        help="Percentages, which are scaled to sum to 100.",
        persist_state="session",
    ):
        shares = []
        for class_id, share in zip(shipped.classes, shipped.prevalence, strict=True):
            text.small(f"{card.name_of(class_id)}, %")
            percent = max(round(100 * share, 2), 0.01)
            typed = st.number_input(
                "Prevalence, %",
                0.01,
                100.0,
                percent,
                1.0,
                key=f"share:{name}:{class_id}",
                label_visibility="collapsed",
                persist_state="session",
            )
            shares.append((class_id, typed))
        prevalence = tuple(shares)
    st.session_state[f"rule:{name}"] = Rule(None if score == own else score, prevalence, papers_rule)

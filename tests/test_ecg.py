"""The shipped `ecg` model, from files to verdicts."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import signal

from hearts import draw, rhythm, save
from uqcore.explain.saliency import saliency

ECTOPIC = rhythm(early={8: "V", 20: "S", 29: "V"})
CLOCK = np.arange(30 * 360) / 360


@pytest.fixture
def assess(ecg, tmp_path):
    def run(samples, rate=360, name="II", **options):
        return ecg.assess(save(tmp_path / "ecg.csv", samples, rate, name), **options)

    return run


def test_a_steady_rhythm_is_accepted_and_says_what_was_not_looked_for(assess):
    result = assess(draw(rhythm()))
    assert (result.verdict, result.finding, result.shares["N"]) == ("accept", "N", 1)
    assert sum(result.probabilities.values()) == pytest.approx(1)
    assert result.notes[0] == "Lead II, at 360 Hz." and "Only ectopic beats" in result.notes[-1]


@pytest.mark.parametrize(
    ("rate", "change"),
    [
        (360, lambda lead: lead),
        (125, lambda lead: lead),
        (1000, lambda lead: 1000 * lead),
        (500, lambda lead: np.round(200 * lead + 1024)),
        (360, lambda lead: -lead),
        (360, lambda lead: lead + np.sin(2 * np.pi * 0.3 * CLOCK + 1)),
        (360, lambda lead: lead + 0.5 * np.sin(2 * np.pi * 50 * CLOCK)),
        (360, lambda lead: lead + 0.5 * np.sin(2 * np.pi * 60 * CLOCK)),
        (360, lambda lead: np.where(np.arange(len(lead)) % 701 == 5, np.nan, lead)),
        (360, lambda lead: lead + 10 * (np.arange(len(lead)) % 2501 == 700)),
    ],
    ids=["clean", "125 Hz", "µV", "counts", "inverted", "wander", "50 Hz hum", "60 Hz hum", "lost samples", "glitches"],
)
def test_the_same_beats_are_found_however_the_lead_was_recorded(assess, rate, change):
    result = assess(change(draw(ECTOPIC, rate=rate)), rate)
    assert result.verdict == "accept" and result.finding in ("S", "V")
    assert list(result.segments["finding"]) == [kind for _, kind in ECTOPIC]
    np.testing.assert_allclose(result.segments[["start", "end"]].mean(axis=1), [time for time, _ in ECTOPIC], atol=0.04)


@pytest.mark.parametrize("filler", [np.nan, 0.0])
def test_a_gap_is_marked_unusable_and_makes_no_false_finding(assess, filler):
    result = assess(np.where((CLOCK > 10.1) & (CLOCK < 13.4), filler, draw(rhythm())))
    unusable = result.segments[result.segments["verdict"] == "reject"]
    assert (result.verdict, result.finding, result.shares["N"]) == ("refer", "N", 1)
    assert 9.4 < unusable["start"].min() <= 10.11 and 13.39 <= unusable["end"].max() < 14.1
    assert "could not be read" in result.reasons[0]


def paced():
    lead = draw(rhythm(), rate=1000)
    lead[[round(1000 * time) - 40 for time, _ in rhythm()]] += 2
    return lead


@pytest.mark.parametrize(
    ("lead", "options", "reason"),
    [
        (draw([(time, "N") for time in np.random.default_rng(0).uniform(0.5, 1.1, 36).cumsum()]), {}, "irregular"),
        (draw(rhythm(interval=1.8)), {}, "very slow"),
        (draw(rhythm(interval=0.42)), {}, "very fast"),
        (draw([beat for beat in rhythm() if not 10 < beat[0] < 13]), {}, "pause"),
        (draw(rhythm(22)) + np.random.default_rng(0).normal(0, 0.02, 10800), {}, "pause"),
        (draw(rhythm()[8:]) + np.random.default_rng(0).normal(0, 0.02, 10800), {}, "pause"),
        (draw([(time, "W") for time, _ in rhythm()]), {}, "wide or paced"),
        (paced(), {"rate": 1000}, "wide or paced"),
        (draw(rhythm()), {"name": "V1"}, "lead V1"),
        (draw(rhythm()), {"name": "", "lead": "I"}, "lead I,"),
    ],
    ids=["irregular", "slow", "fast", "pause", "stops", "starts late", "wide", "paced", "named lead", "stated lead"],
)
def test_what_the_model_does_not_look_for_is_referred_at_any_tau(assess, lead, options, reason):
    result = assess(lead, tau=1, **options)
    assert result.verdict == "refer" and reason in result.reasons[0]
    assert result.reasons[1] == "The threshold alone would accept it."


@pytest.mark.parametrize(
    "lead",
    [
        np.zeros(10800),
        np.random.default_rng(0).normal(size=10800),
        np.random.default_rng(0).normal(size=10800).cumsum(),
        *(np.sin(2 * np.pi * hertz * CLOCK) for hertz in (0.3, 1.2, 8, 50)),
        signal.sawtooth(2 * np.pi * 1.2 * CLOCK),
        np.random.default_rng(0).normal(size=10800) * np.sin(2 * np.pi * 0.6 * CLOCK) ** 8,
        draw(rhythm())[:1000],
    ],
    ids=["flat", "noise", "drift", "0.3 Hz", "1.2 Hz", "8 Hz", "50 Hz", "sawtooth", "bursts of sound", "3 seconds"],
)
def test_what_is_not_an_ecg_is_rejected_with_no_finding(assess, lead):
    result = assess(lead, tau=1)
    assert (result.verdict, result.finding, result.probabilities, result.score) == ("reject", None, None, None)
    assert result.reasons


def test_an_unnamed_lead_is_taken_as_lead_ii_and_shown_so(assess):
    assert "taken as II" in assess(draw(rhythm()), name="").notes[0]


def test_tau_moves_the_verdict_and_past_the_default_no_bound_is_claimed(assess):
    lead = draw(ECTOPIC)
    assert assess(lead, tau=0).verdict == "refer"
    assert assess(lead, tau=0.99).reasons[-1] == "No bound on errors is shown at this threshold."


@pytest.mark.parametrize(
    ("early", "verdict", "finding"), [([], "accept", "N"), ([100], "refer", "V"), (range(9, 900, 50), "accept", "V")]
)
def test_a_long_recording_alarms_only_beyond_what_false_alarms_would_explain(assess, early, verdict, finding):
    beats = rhythm(900, early=dict.fromkeys(early, "V"))
    result = assess(draw(beats, 900))
    assert (result.verdict, result.finding, len(result.units)) == (verdict, finding, 30)
    assert result.shares["V"] == pytest.approx(len(early) / len(beats))


def test_threads_get_the_same_numbers(ecg, tmp_path):
    path = save(tmp_path / "ecg.csv", draw(ECTOPIC))
    with ThreadPoolExecutor(4) as pool:
        assert all(
            result.probabilities == ecg.assess(path).probabilities for result in pool.map(ecg.assess, [path] * 8)
        )


def test_saliency_is_the_size_of_the_gradient(ecg, assess):
    case = assess(draw(ECTOPIC)).case
    gradient = saliency(ecg, case, 8, "V")
    inputs = {name: np.repeat(values[8:9], 2, axis=0) for name, values in case.inputs.items()}
    inputs["wave"][:, 0, gradient.argmax()] += (0.002, -0.002)
    alpha, *_ = ecg.predictor.network.predict(inputs)
    odds = np.log(alpha[:, 2] / np.delete(alpha, 2, axis=1).sum(1))
    assert gradient.max() == pytest.approx(abs(odds[0] - odds[1]) / 0.004, rel=0.15)


def test_an_infarction_is_never_called_normal(ecg, data):
    result = ecg.assess(data / "as_saved" / "s0010_re.hea")
    assert result.verdict == "refer" and result.shares["N"] == 1
    assert "Left out: i, iii" in result.notes[1] and "not infarction" in result.notes[2]


def test_working_in_blocks_changes_no_beat(ecg, tmp_path, monkeypatch):
    lead = draw(rhythm(400, early={8: "V", 166: "S", 333: "V"}), 400)
    lead[47_990:48_400], lead[96_000] = np.nan, 10
    whole = ecg.assess(save(tmp_path / "ecg.csv", lead)).segments
    monkeypatch.setattr("uqcore.cases.ecg.cleaning._BLOCK", 140 * 250)
    divided = ecg.assess(tmp_path / "ecg.csv").segments
    assert divided[["start", "finding", "verdict"]].equals(whole[["start", "finding", "verdict"]])
    np.testing.assert_allclose(divided["p_N"], whole["p_N"], atol=1e-5)

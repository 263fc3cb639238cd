"""The shipped `lung` model, from files to verdicts."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr

import uqcore
from drawn import RATE, breathing
from uqcore.cases.audio.case import WINDOW_SECONDS
from uqcore.triage.assessment import conclude

CLOCK = np.arange(5 * RATE) / RATE


@pytest.fixture(scope="module")
def lung():
    return uqcore.load("lung")


@pytest.fixture
def assess(lung, tmp_path):
    def run(samples, name="sound.wav", rate=RATE, subtype=None, **options):
        soundfile.write(tmp_path / name, soxr.resample(samples, RATE, rate), rate, subtype)
        return lung.assess(tmp_path / name, **options)

    return run


@pytest.mark.parametrize(("wheeze", "finding"), [(0, "normal"), (1, "wheeze")])
@pytest.mark.parametrize(
    ("gain", "name", "rate", "subtype"),
    [
        (1, "a.wav", 4000, None),
        (0.1, "a.wav", 4000, None),
        (6, "a.wav", 8000, "PCM_U8"),
        (1, "a.wav", 4000, "PCM_U8"),
        (1, "a.wav", 48000, "PCM_24"),
        (1, "a.flac", 44100, None),
        (1, "a.ogg", 16000, None),
        (1, "a.mp3", 22050, None),
    ],
)
def test_the_finding_is_the_same_however_the_sound_was_saved(assess, wheeze, finding, gain, name, rate, subtype):
    assert assess(gain * breathing(wheeze=wheeze), name, rate, subtype).finding == finding


def test_windows_cover_the_recording_and_a_long_one_gets_a_verdict_for_each_clip(assess):
    result = assess(np.concatenate([breathing(0, 20), breathing(1, 20, wheeze=1), breathing(2, 20)]))
    start, end = result.segments["start"].to_numpy(), result.segments["end"].to_numpy()
    assert (start[0], end[-1]) == (0, 60) and (start[1:] <= end[:-1]).all()
    np.testing.assert_allclose(end - start, WINDOW_SECONDS, atol=0.002)
    assert (list(result.units["finding"]), result.finding) == (["normal", "wheeze", "normal"], "wheeze")


def voice():
    pitch = 2 * np.pi * np.cumsum(190 + 30 * np.sin(5 * CLOCK)) / RATE
    vowel = sum(np.sin(k * pitch) / (1 + abs(190 * k - 700) / 300) for k in range(1, 9))
    return 0.1 * vowel * (np.sin(2 * np.pi * 3 * CLOCK) > -0.5)


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (np.zeros(5 * RATE), "silent"),
        (breathing(seconds=0.4), "too short"),
        (np.clip(200 * breathing(), -1, 1), "clipped"),
        (np.random.default_rng(0).normal(0, 0.1, 5 * RATE), "stethoscope"),
        (voice(), "unlike|stethoscope"),
    ],
    ids=["silence", "short", "clipped", "hiss", "a voice"],
)
def test_what_is_not_a_lung_sound_is_rejected_with_the_reason(assess, samples, reason):
    result = assess(samples, tau=10)
    assert (result.verdict, result.finding) == ("reject", None) and pd.Series(result.reasons[:1]).str.contains(
        reason
    ).all()


@pytest.mark.parametrize(("name", "rate"), [("a.wav", 44100), ("a.mp3", 22050), ("a.ogg", 16000)])
def test_clipping_is_still_seen_after_resampling_or_a_codec(assess, name, rate):
    rail = np.quantile(np.abs(breathing()), 0.75)
    assert "clipped" in assess(0.5 * np.clip(breathing() / rail, -1, 1), name, rate).reasons[0]


def test_another_stethoscope_is_referred_at_any_tau(assess):
    hissing = breathing() + np.random.default_rng(0).normal(0, 0.001, len(breathing()))
    result = assess(hissing, tau=10)
    assert result.verdict == "refer" and "known to be safe" in result.reasons[0]


def test_evaluate_takes_each_labelled_stretch_as_one_segment(lung, tmp_path):
    soundfile.write(tmp_path / "a.wav", breathing(wheeze=1), RATE)
    (tmp_path / "m.csv").write_text("file,label,start,end\na.wav,wheeze,3.8,8.6\na.wav,Wheeze,0,1\n")
    table = lung.evaluate(tmp_path / "m.csv")
    assert table[["start", "end", "label", "finding"]].to_numpy().tolist() == [
        [0, 1, "wheeze", "wheeze"],
        [3.8, 8.6, "wheeze", "wheeze"],
    ]


def test_other_real_stethoscopes_are_never_accepted_and_a_dog_is_rejected(lung, data):
    verdicts = {path.suffix: lung.assess(path).verdict for path in (data / "as_saved").glob("*.ogg")}
    assert verdicts == {".ogg": "reject"}
    verdicts = [lung.assess(path).verdict for path in (data / "as_saved").glob("*.wav")]
    assert "accept" not in verdicts and verdicts.count("refer") >= 2


@pytest.mark.parametrize(("most", "other"), [("wheeze", "crackle"), ("crackle", "wheeze")])
def test_two_clips_that_disagree_are_named_by_most_of_their_windows(lung, tmp_path, most, other):
    soundfile.write(tmp_path / "a.wav", breathing(seconds=40), RATE)
    result = lung.assess(tmp_path / "a.wav")
    windows = result.segments.assign(finding=most, u_vacuity=0.5, novelty=0, unfamiliarity=0)
    windows.loc[windows.index[-1], ["finding", "u_vacuity"]] = other, 0.4
    windows = windows.assign(**{f"p_{name}": (windows["finding"] == name) * 1.0 for name in lung.policy.classes})
    found = conclude(result.case, windows, lung.card, lung.policy)
    assert list(found.units["finding"]) == [most, other] and found.finding == most
